package vm

import (
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"

	"cairn/server/script/syntax"
)

const (
	// maxTreeDepth bounds chains such as a+b+c+... and elseif, which the
	// compiler follows by recursion.
	maxTreeDepth = 2000
	// maxConstants bounds one function's constants, which the compiler
	// searches from the start for each one it meets.
	maxConstants = 1 << 15
)

// A rewriter turns a syntax tree into one that gopher-lua runs as Lua 5.1
// would have run the first. It avoids the shapes that are miscompiled, and
// calls a function of operators.go for each operation that the machine gets
// wrong, or that could alter a read-only table or allocate without bound.
type rewriter struct {
	sites siteTable
	depth int

	locals    []string // in scope, outermost first
	outer     int      // how many of locals belong to enclosing functions
	constants map[string]struct{}

	closures, breaks int // how many have been seen so far
}

func newRewriter() *rewriter {
	return &rewriter{sites: siteTable{{}}, constants: map[string]struct{}{}}
}

func (r *rewriter) enter(node ast.PositionHolder) {
	if r.depth++; r.depth > maxTreeDepth {
		panic(&syntax.Error{Line: node.Line(), Message: "chunk has too many syntax levels"})
	}
}

func (r *rewriter) leave() { r.depth-- }

// block rewrites statements in a new scope that starts with the given locals.
func (r *rewriter) block(stmts []ast.Stmt, locals ...string) []ast.Stmt {
	defer r.closeScope(len(r.locals))
	r.locals = append(r.locals, locals...)
	return r.statements(stmts)
}

func (r *rewriter) closeScope(size int) { r.locals = r.locals[:size] }

func (r *rewriter) statements(stmts []ast.Stmt) []ast.Stmt {
	for i, stmt := range stmts {
		stmts[i] = r.statement(stmt)
	}
	return stmts
}

func (r *rewriter) statement(stmt ast.Stmt) ast.Stmt {
	r.enter(stmt)
	defer r.leave()
	switch s := stmt.(type) {
	case *ast.LocalAssignStmt:
		stmt = declare(s.Names, r.expressions(s.Exprs))
		stmt.SetLine(s.Line())
		r.locals = append(r.locals, s.Names...)
	case *ast.AssignStmt:
		return r.assignment(s)
	case *ast.FuncCallStmt:
		s.Expr = r.expression(s.Expr)
	case *ast.DoBlockStmt:
		s.Stmts = r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition, s.Then, s.Else = r.condition(s.Condition), r.block(s.Then), r.block(s.Else)
	case *ast.ReturnStmt:
		s.Exprs = r.expressions(s.Exprs)
	case *ast.BreakStmt:
		r.breaks++
	case *ast.WhileStmt:
		// The condition must not start with a jump either; see loopBody.
		always := &ast.RelationalOpExpr{Operator: "==", Lhs: markNil.expr(), Rhs: markNil.expr()}
		s.Condition = &ast.LogicalOpExpr{Operator: "and", Lhs: always, Rhs: r.condition(s.Condition)}
		s.Stmts = r.loopBody(s.Stmts, nil)
	case *ast.RepeatStmt:
		s.Stmts = r.loopBody(s.Stmts, &s.Condition)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step = r.bound(s.Init, "initial value"), r.bound(s.Limit, "limit"), r.bound(s.Step, "step")
		s.Stmts = r.loopBody(s.Stmts, nil, s.Name)
	case *ast.GenericForStmt:
		return r.genericFor(s)
	}
	return stmt
}

// declare builds a local statement that spells out its nils (see markNil), and
// in which a function does not see the name that it is given.
func declare(names []string, values []ast.Expr) ast.Stmt {
	if len(values) == 0 || !syntax.IsMultiple(values[len(values)-1]) {
		for len(values) < len(names) {
			values = append(values, markNil.expr())
		}
	}
	if _, isFunction := values[0].(*ast.FunctionExpr); isFunction && len(values) == 1 {
		values = append(values, markNil.expr())
	}
	return &ast.LocalAssignStmt{Names: names, Exprs: values}
}

// temporaries returns n names that no script can spell.
func temporaries(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = "(" + prefix + strconv.Itoa(i) + ")"
	}
	return names
}

func variable(name string) ast.Expr { return &ast.IdentExpr{Value: name} }

// assignment evaluates everything into temporaries before it stores anything.
// The compiler would build each value in its target, while the old value is
// still needed.
func (r *rewriter) assignment(s *ast.AssignStmt) ast.Stmt {
	values := r.expressions(s.Rhs)
	if len(s.Lhs) == 1 && len(values) == 1 {
		store, direct := r.store(s.Lhs[0], s.Line(), func(e ast.Expr) ast.Expr { return e })
		if _, isArithmetic := values[0].(*ast.ArithmeticOpExpr); !direct || isArithmetic {
			return store(values[0])
		}
	}
	var block, stores []ast.Stmt
	hold := func(e ast.Expr) ast.Expr {
		name := "(target" + strconv.Itoa(len(block)) + ")"
		block = append(block, declare([]string{name}, []ast.Expr{e}))
		return variable(name)
	}
	names := temporaries("value", len(s.Lhs))
	for i, target := range s.Lhs {
		store, _ := r.store(target, s.Line(), hold)
		stores = append(stores, store(variable(names[i])))
	}
	slices.Reverse(stores) // Lua stores from right to left.
	return &ast.DoBlockStmt{Stmts: slices.Concat(block, []ast.Stmt{declare(names, values)}, stores)}
}

// store returns a builder of the statement that assigns to target, and whether
// target is a local or an upvalue. A table and its key go through hold.
func (r *rewriter) store(target ast.Expr, line int, hold func(ast.Expr) ast.Expr) (_ func(ast.Expr) ast.Stmt, direct bool) {
	var call *ast.FuncCallExpr
	switch target := target.(type) {
	case *ast.AttrGetExpr:
		site := r.site(line, target.Object)
		call = markSet.call(site, hold(r.expression(target.Object)), hold(r.expression(target.Key)))
	case *ast.IdentExpr:
		if slices.Contains(r.locals, target.Value) {
			return func(value ast.Expr) ast.Stmt {
				return &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{value}}
			}, true
		}
		call = markSetGlobal.call(r.site(line), r.expression(&ast.StringExpr{Value: target.Value}))
	}
	return func(value ast.Expr) ast.Stmt {
		call.Args = append(call.Args, syntax.Single(value))
		return &ast.FuncCallStmt{Expr: call}
	}, false
}

// loopBody rewrites a loop's body and the until clause that shares its scope.
func (r *rewriter) loopBody(stmts []ast.Stmt, until *ast.Expr, locals ...string) []ast.Stmt {
	defer r.closeScope(len(r.locals))
	r.locals = append(r.locals, locals...)
	closures, breaks := r.closures, r.breaks
	stmts = r.statements(stmts)
	if until != nil {
		*until = r.condition(*until)
	}
	// A jump back to another jump goes astray, so the body starts with a local.
	const anchor = "(anchor)"
	start := []ast.Stmt{declare([]string{anchor}, nil)}
	if r.closures == closures || r.breaks == breaks {
		return append(start, stmts...)
	}
	// A break detaches closures from the loop's locals only if one of its
	// outermost locals was captured before the break. So capture one.
	capture := &ast.FunctionExpr{ParList: &ast.ParList{}, Stmts: []ast.Stmt{&ast.ReturnStmt{Exprs: []ast.Expr{variable(anchor)}}}}
	never := &ast.IfStmt{Condition: &ast.FalseExpr{}, Then: []ast.Stmt{declare([]string{"(closure)"}, []ast.Expr{capture})}}
	return append(append(start, never), stmts...)
}

// bound rewrites one of a numeric loop's three values, which may be a string.
func (r *rewriter) bound(e ast.Expr, what string) ast.Expr {
	switch e.(type) {
	case nil:
		return nil
	case *ast.NumberExpr, *ast.UnaryLenOpExpr:
		return r.expression(e)
	}
	return markBound.call(r.site(e.Line()), r.expression(e), &ast.StringExpr{Value: what})
}

// genericFor gives the loop exactly three values, or one call: the compiler
// adjusts any other list to the number of the loop's variables.
func (r *rewriter) genericFor(s *ast.GenericForStmt) ast.Stmt {
	values := r.expressions(s.Exprs)
	s.Exprs, s.Stmts = values, r.loopBody(s.Stmts, nil, s.Names...)
	if _, isCall := values[0].(*ast.FuncCallExpr); isCall && len(values) == 1 && syntax.IsMultiple(values[0]) {
		return s
	}
	names := temporaries("iterator", 3)
	s.Exprs = []ast.Expr{variable(names[0]), variable(names[1]), variable(names[2])}
	for len(s.Exprs) < len(s.Names) {
		s.Exprs = append(s.Exprs, markNil.expr())
	}
	return &ast.DoBlockStmt{Stmts: []ast.Stmt{declare(names, values), s}}
}
