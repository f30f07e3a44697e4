package syntax

import "github.com/yuin/gopher-lua/ast"

// binding says how tightly each binary operator holds its operands. One that
// holds its left more tightly than its right associates to the right.
var binding = map[string]struct{ left, right int }{
	"or": {1, 1}, "and": {2, 2},
	"<": {3, 3}, ">": {3, 3}, "<=": {3, 3}, ">=": {3, 3}, "==": {3, 3}, "~=": {3, 3},
	"..": {5, 4}, "+": {6, 6}, "-": {6, 6}, "*": {7, 7}, "/": {7, 7}, "%": {7, 7}, "^": {10, 9},
}

const unaryBinding = 8

func (p *parser) expressions() []ast.Expr {
	list := []ast.Expr{p.expression()}
	for p.accept(",") {
		list = append(list, p.expression())
	}
	return list
}

func (p *parser) expression() ast.Expr { return p.operation(0) }

// operation parses up to the first operator that binds no tighter than floor.
func (p *parser) operation(floor int) ast.Expr {
	p.enter()
	defer p.leave()
	left := p.unary()
	for operator := p.token.kind; binding[operator].left > floor; operator = p.token.kind {
		p.next()
		left = binary(operator, left, p.operation(binding[operator].right))
		left.SetLine(p.lastLine)
	}
	return left
}

func binary(operator string, left, right ast.Expr) ast.Expr {
	switch operator {
	case "and", "or":
		return &ast.LogicalOpExpr{Operator: operator, Lhs: left, Rhs: right}
	case "..":
		return &ast.StringConcatOpExpr{Lhs: left, Rhs: right}
	case "+", "-", "*", "/", "%", "^":
		return &ast.ArithmeticOpExpr{Operator: operator, Lhs: left, Rhs: right}
	default:
		return &ast.RelationalOpExpr{Operator: operator, Lhs: left, Rhs: right}
	}
}

func (p *parser) unary() ast.Expr {
	var expr ast.Expr
	switch current := p.token; {
	case p.accept("not"):
		expr = &ast.UnaryNotOpExpr{Expr: p.operation(unaryBinding)}
	case p.accept("-"):
		expr = &ast.UnaryMinusOpExpr{Expr: p.operation(unaryBinding)}
	case p.accept("#"):
		expr = &ast.UnaryLenOpExpr{Expr: p.operation(unaryBinding)}
	case p.accept(kindNumber):
		expr = &ast.NumberExpr{Value: current.value}
	case p.accept(kindString):
		expr = &ast.StringExpr{Value: current.value}
	case p.accept("nil"):
		expr = &ast.NilExpr{}
	case p.accept("true"):
		expr = &ast.TrueExpr{}
	case p.accept("false"):
		expr = &ast.FalseExpr{}
	case current.kind == "..." && !p.variadic:
		p.reject("cannot use '...' outside a vararg function")
	case p.accept("..."):
		expr = &ast.Comma3Expr{}
	case current.kind == "{":
		expr = p.table()
	case p.accept("function"):
		return p.function(p.line)
	default:
		expr, _ = p.suffixed()
		return expr
	}
	return at(p.lastLine, expr)
}

// suffixed parses a name or a parenthesis with the indexes and calls after it.
func (p *parser) suffixed() (expr ast.Expr, assignable bool) {
	switch line := p.line; {
	case p.token.kind == kindName:
		expr, assignable = at(line, &ast.IdentExpr{Value: p.name()}), true
	case p.accept("("):
		expr = Single(p.expression())
		p.close(")", "(", line)
	default:
		p.reject("unexpected symbol")
	}
	for {
		switch kind := p.token.kind; {
		case p.accept("."):
			expr, assignable = p.field(expr), true
		case p.accept("["):
			key := p.expression()
			p.expect("]")
			expr, assignable = at(p.lastLine, &ast.AttrGetExpr{Object: expr, Key: key}), true
		case p.accept(":"):
			expr, assignable = p.arguments(&ast.FuncCallExpr{Receiver: expr, Method: p.name()}), false
		case kind == "(", kind == "{", kind == kindString:
			expr, assignable = p.arguments(&ast.FuncCallExpr{Func: expr}), false
		default:
			return expr, assignable
		}
	}
}

// Single makes expr yield exactly one value, as parentheses do.
func Single(expr ast.Expr) ast.Expr {
	switch expr := expr.(type) {
	case *ast.FuncCallExpr:
		expr.AdjustRet = true
	case *ast.Comma3Expr:
		expr.AdjustRet = true
	}
	return expr
}

// IsMultiple reports whether expr may yield any number of values.
func IsMultiple(expr ast.Expr) bool {
	switch expr := expr.(type) {
	case *ast.FuncCallExpr:
		return !expr.AdjustRet
	case *ast.Comma3Expr:
		return !expr.AdjustRet
	}
	return false
}

func (p *parser) field(object ast.Expr) ast.Expr {
	key := &ast.StringExpr{Value: p.name()}
	return at(p.lastLine, &ast.AttrGetExpr{Object: object, Key: key})
}

func (p *parser) arguments(call *ast.FuncCallExpr) ast.Expr {
	line := p.line
	switch p.token.kind {
	case "(":
		if line != p.lastLine {
			p.reject("ambiguous syntax (function call x new statement)")
		}
		if p.next(); p.token.kind != ")" {
			call.Args = p.expressions()
		}
		p.close(")", "(", line)
	case "{", kindString:
		call.Args = []ast.Expr{p.unary()}
	default:
		p.reject("function arguments expected")
	}
	return at(line, call)
}

func (p *parser) table() ast.Expr {
	line := p.line
	table := &ast.TableExpr{}
	for p.next(); p.token.kind != "}"; {
		field := &ast.Field{}
		if ahead := p.lexer; p.token.kind == kindName && ahead.scan().kind == "=" {
			field.Key = &ast.StringExpr{Value: p.name()}
			p.next()
		} else if p.accept("[") {
			field.Key = p.expression()
			p.expect("]")
			p.expect("=")
		}
		field.Value = p.expression()
		table.Fields = append(table.Fields, field)
		if !p.accept(",") && !p.accept(";") {
			break
		}
	}
	p.close("}", "{", line)
	return table
}

// function parses parameters and a body. A method has "self" as implied.
func (p *parser) function(line int, implied ...string) ast.Expr {
	params := &ast.ParList{Names: implied}
	p.expect("(")
	for more := p.token.kind != ")"; more; more = !params.HasVargs && p.accept(",") {
		switch {
		case p.token.kind == kindName:
			params.Names = append(params.Names, p.name())
		case p.accept("..."):
			params.HasVargs = true
		default:
			p.reject("<name> or '...' expected")
		}
	}
	p.expect(")")
	variadic, inLoop := p.variadic, p.inLoop
	p.variadic, p.inLoop = params.HasVargs, false
	body := p.block()
	p.variadic, p.inLoop = variadic, inLoop
	p.close("end", "function", line)
	return at(line, &ast.FunctionExpr{ParList: params, Stmts: body})
}
