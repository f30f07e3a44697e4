package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// A request is a command with placeholders, compiled so that writing it allocates nothing.
//
//	{key}    a number below the workload's key count, the same for all of a round's commands
//	{seq}    the number of the round, counted over all connections
//	{turn}   the number of the round on this connection, from 1
//	{pass}   how many times a fill has been through all its keys
//	{conn}   the number of the connection
//	{1000}   a random number below 1000
//	{value}  a value of the workload's size
//	{dump}   the workload's serialized value
//	{library} the source of a function named one
type request []argument

// argument is text, followed by a number if there is one, and then by more text.
type argument struct {
	before, after string
	number        func(*round) uint64
	text          func(*round) string // stands for the whole argument
}

// round is what the placeholders of one pass over a workload's commands stand for.
type round struct {
	key, seq, turn, conn uint64
	keys                 uint64
	random               *rand.Rand
	valueBytes           int
	dump                 string
}

func (r *round) value() string {
	start := r.random.IntN(len(corpus) - r.valueBytes)
	return corpus[start : start+r.valueBytes]
}

const library = "#!lua name=bench\nredis.register_function{function_name='one', callback=function() return 1 end, flags={'no-writes'}}"

var placeholder = regexp.MustCompile(`^(.*)\{(key|seq|turn|pass|conn|value|dump|library|\d+)\}(.*)$`)

// compile parses commands. An underscore in an argument stands for a space.
func compile(commands []string) []request {
	requests := make([]request, len(commands))
	for i, command := range commands {
		for word := range strings.FieldsSeq(command) {
			if len(requests[i]) > 0 {
				word = strings.ReplaceAll(word, "_", " ")
			}
			requests[i] = append(requests[i], compileArgument(word))
		}
	}
	return requests
}

func compileArgument(word string) argument {
	parts := placeholder.FindStringSubmatch(word)
	if parts == nil {
		return argument{before: fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)}
	}
	arg := argument{before: parts[1], after: parts[3]}
	switch parts[2] {
	case "value":
		arg.text = (*round).value
	case "dump":
		arg.text = func(r *round) string { return r.dump }
	case "library":
		arg.text = func(*round) string { return library }
	case "pass":
		arg.number = func(r *round) uint64 { return r.seq / r.keys }
	case "key":
		arg.number = func(r *round) uint64 { return r.key }
	case "seq":
		arg.number = func(r *round) uint64 { return r.seq }
	case "turn":
		arg.number = func(r *round) uint64 { return r.turn }
	case "conn":
		arg.number = func(r *round) uint64 { return r.conn }
	default:
		limit, _ := strconv.ParseUint(parts[2], 10, 64)
		arg.number = func(r *round) uint64 { return r.random.Uint64N(limit) }
	}
	return arg
}

func (q request) appendTo(buf []byte, r *round) []byte {
	buf = appendHeader(buf, '*', len(q))
	for i := range q {
		switch arg := &q[i]; {
		case arg.text != nil:
			text := arg.text(r)
			buf = append(append(appendHeader(buf, '$', len(text)), text...), "\r\n"...)
		case arg.number != nil:
			var scratch [20]byte
			digits := strconv.AppendUint(scratch[:0], arg.number(r), 10)
			buf = appendHeader(buf, '$', len(arg.before)+len(digits)+len(arg.after))
			buf = append(append(append(append(buf, arg.before...), digits...), arg.after...), "\r\n"...)
		default:
			buf = append(buf, arg.before...)
		}
	}
	return buf
}

func appendHeader(buf []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(buf, kind), int64(n), 10), "\r\n"...)
}

// corpus is what values are cut from: JSON with recurring names and random contents,
// which compresses to about half, as stored documents do.
var corpus = func() string {
	const size, alphabet = 8 << 20, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	names := strings.Fields(`session_token customer_reference shipping_address_id last_seen_device created_by_request`)
	random := rand.New(rand.NewPCG(1, 1))
	text := make([]byte, 0, size+100)
	for len(text) < size {
		text = append(append(append(text, '"'), names[random.IntN(len(names))]...), `":"`...)
		for range 8 + random.IntN(16) {
			text = append(text, alphabet[random.IntN(len(alphabet))])
		}
		text = append(text, `",`...)
	}
	return string(text)
}()
