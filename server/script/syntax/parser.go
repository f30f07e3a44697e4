// Package syntax parses Lua 5.1 into gopher-lua's syntax tree.
//
// gopher-lua's own parser reads a different language (goto is reserved, and
// some numbers, comments and escapes differ), nests without bound, and reports
// most mistakes as "syntax error". This one accepts what Redis accepts, and
// words its errors as Redis does.
package syntax

import (
	"fmt"

	"github.com/yuin/gopher-lua/ast"
)

// maxNesting bounds the depth of blocks and expressions, as in Lua.
const maxNesting = 200

// An Error is a mistake in the source.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Message) }

// Parse returns the statements of a chunk. Function definitions come out as
// assignments, and a node's line is the one that Lua blames when it fails.
func Parse(source string) (chunk []ast.Stmt, err error) {
	defer Recover(&err)
	p := parser{lexer: lexer{source: source, line: 1}, variadic: true}
	p.next()
	chunk = p.block()
	p.expect(kindEOF)
	return chunk, nil
}

// Recover turns a panic with an *Error into an error. It must be deferred.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		panic(cause)
	}
}

type parser struct {
	lexer
	token    token
	lastLine int // where the token before this one ended
	nesting  int
	variadic bool // whether the current function takes "..."
	inLoop   bool
}

func at[N ast.PositionHolder](line int, node N) N {
	node.SetLine(line)
	return node
}

func (p *parser) next() {
	p.lastLine = p.line
	p.token = p.scan()
}

func (p *parser) reject(format string, args ...any) {
	p.fail(fmt.Sprintf(format, args...), p.token.text)
}

func (p *parser) accept(kind string) bool {
	if p.token.kind != kind {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(kind string) {
	if !p.accept(kind) {
		p.reject("'%s' expected", kind)
	}
}

// close expects the token that ends what opener began on the given line.
func (p *parser) close(kind, opener string, line int) {
	if p.token.kind != kind && line != p.line {
		p.reject("'%s' expected (to close '%s' at line %d)", kind, opener, line)
	}
	p.expect(kind)
}

func (p *parser) name() string {
	name := p.token.text
	p.expect(kindName)
	return name
}

func (p *parser) names() []string {
	names := []string{p.name()}
	for p.accept(",") {
		names = append(names, p.name())
	}
	return names
}

func (p *parser) enter() {
	if p.nesting++; p.nesting >= maxNesting {
		panic(&Error{Line: p.line, Message: "chunk has too many syntax levels"})
	}
}

func (p *parser) leave() { p.nesting-- }

func (p *parser) atBlockEnd() bool {
	switch p.token.kind {
	case "else", "elseif", "end", "until", kindEOF:
		return true
	}
	return false
}

func (p *parser) block() []ast.Stmt {
	p.enter()
	defer p.leave()
	var block []ast.Stmt
	for last := false; !last && !p.atBlockEnd(); p.accept(";") {
		last = p.token.kind == "return" || p.token.kind == "break"
		block = p.appendStatement(block)
	}
	return block
}

func (p *parser) loopBody() []ast.Stmt {
	outer := p.inLoop
	p.inLoop = true
	body := p.block()
	p.inLoop = outer
	return body
}

func (p *parser) appendStatement(block []ast.Stmt) []ast.Stmt {
	line := p.line
	var stmt ast.Stmt
	switch {
	case p.accept("if"):
		stmt = p.ifStatement(line)
	case p.accept("while"):
		condition := p.expression()
		stmt = &ast.WhileStmt{Condition: condition, Stmts: p.doLoop("while", line)}
	case p.accept("do"):
		stmt = &ast.DoBlockStmt{Stmts: p.block()}
		p.close("end", "do", line)
	case p.accept("for"):
		stmt = p.forStatement(line)
	case p.accept("repeat"):
		body := p.loopBody()
		p.close("until", "repeat", line)
		stmt = &ast.RepeatStmt{Stmts: body, Condition: p.expression()}
	case p.accept("function"):
		stmt = p.functionStatement(line)
	case p.accept("local"):
		if !p.accept("function") {
			stmt = p.localStatement()
			break
		}
		name := p.name()
		block = append(block, at(line, &ast.LocalAssignStmt{Names: []string{name}}))
		stmt = assignment(at(line, &ast.IdentExpr{Value: name}), p.function(line))
	case p.accept("return"):
		result := &ast.ReturnStmt{}
		if !p.atBlockEnd() && p.token.kind != ";" {
			result.Exprs = p.expressions()
		}
		stmt = result
	case p.accept("break"):
		if !p.inLoop {
			p.reject("no loop to break")
		}
		stmt = &ast.BreakStmt{}
	default:
		stmt = p.callOrAssignment()
		line = p.lastLine
	}
	return append(block, at(line, stmt))
}

func assignment(target, value ast.Expr) ast.Stmt {
	return &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{value}}
}

func (p *parser) ifStatement(line int) ast.Stmt {
	first := p.branch()
	last := first
	for p.accept("elseif") {
		branch := p.branch()
		last.Else = []ast.Stmt{branch}
		last = branch
	}
	if p.accept("else") {
		last.Else = p.block()
	}
	p.close("end", "if", line)
	return first
}

func (p *parser) branch() *ast.IfStmt {
	branch := at(p.line, &ast.IfStmt{})
	branch.Condition = p.expression()
	p.expect("then")
	branch.Then = p.block()
	return branch
}

func (p *parser) doLoop(opener string, line int) []ast.Stmt {
	p.expect("do")
	body := p.loopBody()
	p.close("end", opener, line)
	return body
}

func (p *parser) forStatement(line int) ast.Stmt {
	names := p.names()
	if len(names) == 1 && p.token.kind != "in" {
		if !p.accept("=") {
			p.reject("'=' or 'in' expected")
		}
		loop := &ast.NumberForStmt{Name: names[0], Init: p.expression()}
		p.expect(",")
		loop.Limit = p.expression()
		if p.accept(",") {
			loop.Step = p.expression()
		}
		loop.Stmts = p.doLoop("for", line)
		return loop
	}
	p.expect("in")
	iterator := p.expressions()
	return &ast.GenericForStmt{Names: names, Exprs: iterator, Stmts: p.doLoop("for", line)}
}

func (p *parser) functionStatement(line int) ast.Stmt {
	var target ast.Expr = at(line, &ast.IdentExpr{Value: p.name()})
	for p.accept(".") {
		target = p.field(target)
	}
	if p.accept(":") {
		target = p.field(target)
		return assignment(target, p.function(line, "self"))
	}
	return assignment(target, p.function(line))
}

func (p *parser) localStatement() ast.Stmt {
	local := &ast.LocalAssignStmt{Names: p.names()}
	if p.accept("=") {
		local.Exprs = p.expressions()
	}
	return local
}

func (p *parser) callOrAssignment() ast.Stmt {
	var targets []ast.Expr
	for {
		target, assignable := p.suffixed()
		if call, ok := target.(*ast.FuncCallExpr); ok && !call.AdjustRet && targets == nil {
			return &ast.FuncCallStmt{Expr: call}
		}
		if !assignable {
			p.reject("syntax error")
		}
		targets = append(targets, target)
		if !p.accept(",") {
			p.expect("=")
			return &ast.AssignStmt{Lhs: targets, Rhs: p.expressions()}
		}
	}
}
