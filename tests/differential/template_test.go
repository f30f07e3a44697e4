package differential

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cairn/tests/internal/wire"
)

// family generates the commands of one type. tests/README.md describes the templates.
type family struct {
	name     string
	commands []string
	// terms are what `<name>` stands for, as templates; funcs are terms that need code.
	terms map[string]string
	funcs map[string]func(*generator) string
}

var families = map[string]*family{}

// register adds a family. Its file calls it as `var _ = register(&family{...})`.
func register(f *family) *family {
	families[f.name] = f
	return f
}

// command is a generated command and the way that its replies are compared.
type command struct {
	args  []string
	rule  wire.Rule
	scans bool
}

func (c command) String() string {
	words := make([]string, len(c.args))
	for i, arg := range c.args {
		if words[i] = wire.Word(arg); len(arg) > 60 {
			words[i] = fmt.Sprintf("%s...(%d bytes)", wire.Quote(arg[:20]), len(arg))
		}
	}
	return strings.Join(words, " ")
}

// generator makes the commands of one run.
type generator struct {
	*rand.Rand
	mix    []*family // a family may be listed many times
	family *family   // of the command being made
	serial int       // counts the commands made
}

var (
	weightWord = regexp.MustCompile(`^(\d+)x `)
	repeatWord = regexp.MustCompile(`^\{(#?)(\d+)-(\d+)$`)
	termInWord = regexp.MustCompile(`<[\w.-]+>`)
)

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) between(low, high int) int { return low + g.IntN(high-low+1) }

func (g *generator) command() command {
	g.family = pick(g, g.mix...)
	g.serial++
	words := strings.Fields(g.template())
	var c command
	for ; words[0][0] == '@'; words = words[1:] {
		if words[0] == "@scan" {
			c.scans = true
		} else if err := c.rule.ParseMark(words[0]); err != nil {
			panic(err)
		}
	}
	c.args = g.expand(words)
	return c
}

// template draws one of the family's templates by weight.
func (g *generator) template() (chosen string) {
	total := 0
	for _, template := range g.family.commands {
		weight := 1
		if match := weightWord.FindStringSubmatch(template); match != nil {
			weight, template = atoi(match[1]), template[len(match[0]):]
		}
		if total += weight; g.IntN(total) < weight {
			chosen = template
		}
	}
	return chosen
}

// expand picks one of the choices in words and turns it into arguments.
func (g *generator) expand(words []string) (args []string) {
	for words = pick(g, splitChoices(words)...); len(words) > 0; {
		length := groupLength(words)
		if length == 1 {
			args = append(args, g.word(words[0])...)
		} else {
			args = append(args, g.group(words[0], words[1:length-1])...)
		}
		words = words[length:]
	}
	return args
}

func (g *generator) group(opener string, body []string) (args []string) {
	times := 1
	if opener == "[" {
		times = g.IntN(2)
	} else if match := repeatWord.FindStringSubmatch(opener); match != nil {
		if times = g.between(atoi(match[2]), atoi(match[3])); match[1] == "#" {
			args = append(args, strconv.Itoa(times))
		}
	}
	for range times {
		args = append(args, g.expand(body)...)
	}
	return args
}

func (g *generator) word(word string) []string {
	if termInWord.FindString(word) == word {
		return g.term(word)
	}
	if word[0] == '"' {
		text, _, err := wire.CutQuoted(word)
		if err != nil {
			panic(fmt.Sprintf("%s: %v", word, err))
		}
		return []string{text}
	}
	return []string{termInWord.ReplaceAllStringFunc(word, func(term string) string {
		return strings.Join(g.term(term), "")
	})}
}

func (g *generator) term(term string) []string {
	name := term[1 : len(term)-1]
	if low, high, ok := strings.Cut(name, ".."); ok {
		return []string{strconv.Itoa(g.between(atoi(low), atoi(high)))}
	}
	for _, f := range []*family{g.family, &common} {
		if template, ok := f.terms[name]; ok {
			return g.expand(strings.Fields(template))
		}
		if generate, ok := f.funcs[name]; ok {
			return []string{generate(g)}
		}
	}
	panic(fmt.Sprintf("family %s has no term %s", g.family.name, term))
}

// groupLength returns the number of words in the bracketed group, or single word, that words begins with.
func groupLength(words []string) int {
	depth := 0
	for i, word := range words {
		if word == "(" || word == "[" || repeatWord.MatchString(word) {
			depth++
		} else if slices.Contains([]string{")", "]", "}"}, word) {
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	panic(fmt.Sprintf("unbalanced brackets in %q", words))
}

func splitChoices(words []string) (choices [][]string) {
	start := 0
	for i := 0; i < len(words); i += groupLength(words[i:]) {
		if words[i] == "|" {
			choices, start = append(choices, words[start:i]), i+1
		}
	}
	return append(choices, words[start:])
}

func atoi(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}
