package vm

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"cairn/server/script/syntax"
)

// How the parser spells the numbers 0 and 1.
const literalZero, literalOne = "0e+00", "1e+00"

func (r *rewriter) expressions(list []ast.Expr) []ast.Expr {
	for i, e := range list {
		list[i] = r.expression(e)
	}
	return list
}

// condition rewrites an expression whose truth is tested. The compiler would
// take the marker of nil for a string, which is true.
func (r *rewriter) condition(e ast.Expr) ast.Expr {
	if _, isNil := e.(*ast.NilExpr); isNil {
		return markNothing.call(r.site(e.Line()))
	}
	return r.expression(e)
}

func (r *rewriter) expression(expr ast.Expr) ast.Expr {
	r.enter(expr)
	defer r.leave()
	line := expr.Line()
	switch e := expr.(type) {
	case *ast.NilExpr:
		return markNil.expr()
	case *ast.NumberExpr:
		r.countConstant(e.Value, line)
	case *ast.StringExpr:
		r.countConstant(e.Value, line)
	case *ast.IdentExpr:
		r.countConstant(e.Value, line)
	case *ast.AttrGetExpr:
		return r.index(e)
	case *ast.FuncCallExpr:
		r.call(e)
	case *ast.FunctionExpr:
		r.function(e)
	case *ast.TableExpr:
		return r.table(e)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.condition(e.Lhs), r.condition(e.Rhs)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.condition(e.Expr)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.ArithmeticOpExpr:
		return r.arithmetic(e)
	case *ast.StringConcatOpExpr:
		return r.concatenation(e)
	case *ast.UnaryLenOpExpr:
		return r.operator(markLength, line, e.Expr)
	case *ast.UnaryMinusOpExpr:
		if number, ok := e.Expr.(*ast.NumberExpr); ok && number.Value != literalZero {
			return r.expression(&ast.NumberExpr{Value: "-" + number.Value})
		}
		return r.operator(markNegate, line, e.Expr)
	}
	return expr
}

func (r *rewriter) countConstant(text string, line int) {
	if r.constants[text] = struct{}{}; len(r.constants) > maxConstants {
		panic(&syntax.Error{Line: line, Message: "constant table overflow"})
	}
}

// operator builds a call of the function that m stands for.
func (r *rewriter) operator(m marker, line int, operands ...ast.Expr) ast.Expr {
	site := r.site(line, operands...)
	return m.call(site, r.expressions(operands)...)
}

// index leaves to the machine the keys that it is sure to find; see sparseKey.
func (r *rewriter) index(e *ast.AttrGetExpr) ast.Expr {
	_, isString := e.Key.(*ast.StringExpr)
	if number, ok := e.Key.(*ast.NumberExpr); !isString && (!ok || number.Value != literalOne) {
		return r.operator(markGet, e.Line(), e.Object, e.Key)
	}
	e.SetLine(int(r.site(e.Line(), e.Object)))
	e.Object, e.Key = r.expression(e.Object), r.expression(e.Key)
	return e
}

func (r *rewriter) call(e *ast.FuncCallExpr) {
	line := e.Line()
	if e.Func != nil {
		e.SetLine(int(r.sites.add(line, site{callee: r.describe(e.Func)})))
		e.Func = r.expression(e.Func)
	} else {
		r.countConstant(e.Method, line)
		e.SetLine(int(r.sites.add(line, site{callee: origin{"method", e.Method}, operands: []origin{r.describe(e.Receiver)}})))
		e.Receiver = r.expression(e.Receiver)
	}
	e.Args = r.expressions(e.Args)
}

func (r *rewriter) function(e *ast.FunctionExpr) {
	params := slices.Clone(e.ParList.Names)
	if e.ParList.HasVargs {
		params = append(params, "arg")
	}
	outer, constants := r.outer, r.constants
	r.outer, r.constants = len(r.locals), map[string]struct{}{}
	e.Stmts = r.block(e.Stmts, params...)
	r.outer, r.constants = outer, constants
	r.closures++
}

func (r *rewriter) arithmetic(e *ast.ArithmeticOpExpr) ast.Expr {
	switch e.Operator {
	case "%":
		return r.operator(markModulo, e.Line(), e.Lhs, e.Rhs)
	case "^":
		return r.operator(markPower, e.Line(), e.Lhs, e.Rhs)
	}
	e.SetLine(int(r.site(e.Line(), e.Lhs, e.Rhs)))
	e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	return e
}

// concatenation joins a whole chain in one call.
func (r *rewriter) concatenation(e *ast.StringConcatOpExpr) ast.Expr {
	var operands []ast.Expr
	for link, more := e, true; more; {
		operands = append(operands, link.Lhs)
		last := link.Rhs
		if link, more = last.(*ast.StringConcatOpExpr); !more {
			operands = append(operands, last)
		}
	}
	return r.operator(markConcat, e.Line(), operands...)
}

// table leaves plain records and short lists to the compiler, which loses items
// of other constructors. Those become a call of opTable.
func (r *rewriter) table(e *ast.TableExpr) ast.Expr {
	var (
		layout       []byte
		items        []*ast.Field
		named, plain int
	)
	for _, field := range e.Fields {
		if field.Key == nil {
			plain++
			layout = append(layout, layoutItem)
		} else {
			if _, ok := field.Key.(*ast.StringExpr); ok {
				named++
			}
			field.Key = r.expression(field.Key)
			layout, items = append(layout, layoutPair), append(items, &ast.Field{Value: field.Key})
		}
		field.Value = r.expression(field.Value)
		items = append(items, &ast.Field{Value: field.Value})
	}
	if named == len(e.Fields) || plain == len(e.Fields) && plain < lua.FieldsPerFlush {
		return e
	}
	var tail []ast.Expr
	if last := e.Fields[len(e.Fields)-1]; last.Key == nil && syntax.IsMultiple(last.Value) {
		tail, items, layout = []ast.Expr{last.Value}, items[:len(items)-1], layout[:len(layout)-1]
	}
	call := markTable.call(r.site(e.Line()), &ast.StringExpr{Value: string(layout)})
	for chunk := range slices.Chunk(items, itemsPerChunk) {
		syntax.Single(chunk[len(chunk)-1].Value)
		call.Args = append(call.Args, &ast.TableExpr{Fields: chunk})
	}
	call.Args = append(call.Args, tail...)
	return call
}

// site records where the operands of an operation come from.
func (r *rewriter) site(line int, operands ...ast.Expr) position {
	origins := make([]origin, len(operands))
	for i, operand := range operands {
		origins[i] = r.describe(operand)
	}
	return r.sites.add(line, site{operands: origins})
}

func (r *rewriter) describe(expr ast.Expr) origin {
	switch e := expr.(type) {
	case *ast.IdentExpr:
		switch {
		case slices.Contains(r.locals[r.outer:], e.Value):
			return origin{"local", e.Value}
		case slices.Contains(r.locals, e.Value):
			return origin{"upvalue", e.Value}
		}
		return origin{"global", e.Value}
	case *ast.AttrGetExpr:
		if key, ok := e.Key.(*ast.StringExpr); ok {
			return origin{"field", key.Value}
		}
		return origin{"field", "?"}
	}
	return origin{}
}
