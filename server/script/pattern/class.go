package pattern

import "strings"

// inClass reports whether c belongs to a well-formed class.
func inClass(class string, c byte) bool {
	switch class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(class[1], c)
	case '[':
		set, negated := strings.CutPrefix(class[1:len(class)-1], "^")
		return inSet(set, c) != negated
	}
	return class[0] == c
}

func inSet(set string, c byte) bool {
	for set != "" {
		found, size := set[0] == c, 1
		if len(set) > 1 && set[0] == '%' {
			found, size = inNamedClass(set[1], c), 2
		} else if len(set) > 2 && set[1] == '-' {
			found, size = set[0] <= c && c <= set[2], 3
		}
		if found {
			return true
		}
		set = set[size:]
	}
	return false
}

// inNamedClass matches %a and the like, in the C locale. A capital names the
// complement, and any other byte stands for itself.
func inNamedClass(name, c byte) bool {
	if !isLetter(name) {
		return name == c
	}
	var found bool
	switch name | 0x20 {
	case 'a':
		found = isLetter(c)
	case 'c':
		found = c < ' ' || c == 0x7f
	case 'd':
		found = isDigit(c)
	case 'l':
		found = 'a' <= c && c <= 'z'
	case 'p':
		found = ' ' < c && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		found = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		found = 'A' <= c && c <= 'Z'
	case 'w':
		found = isLetter(c) || isDigit(c)
	case 'x':
		found = isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f'
	case 'z':
		found = c == 0
	default:
		return name == c
	}
	return found == (name >= 'a')
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
