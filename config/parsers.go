package config

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A parser stores a setting's value where it belongs, and returns it in the
// form that CONFIG GET shows. Its errors never quote the value, which may be a
// misplaced password.
type parser func(text string) (normal string, err error)

// replyError is an error whose exact text clients know from Redis.
type replyError string

func (e replyError) Error() string { return string(e) }

func text(dst *string) parser {
	return func(s string) (string, error) {
		*dst = s
		return s, nil
	}
}

func directory(dst *string) parser {
	return func(s string) (string, error) {
		if s == "" {
			return "", errors.New("argument can't be empty")
		}
		return text(dst)(s)
	}
}

func filename(dst *string, name string) parser {
	return func(s string) (string, error) {
		if strings.ContainsAny(s, `/\`) {
			return "", fmt.Errorf("%s can't be a path, just a filename", name)
		}
		return directory(dst)(s)
	}
}

func oneOf[T ~string](dst *T, choices ...T) parser {
	return func(s string) (string, error) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			if names[i] = string(choice); strings.EqualFold(s, names[i]) {
				*dst = choice
				return names[i], nil
			}
		}
		return "", errors.New("argument(s) must be one of the following: " + strings.Join(names, ", "))
	}
}

func gate(dst *Gate) parser { return oneOf(dst, "no", "yes", "local") }

func either(dst *bool, on, off string) parser {
	return func(s string) (string, error) {
		normal, err := oneOf(new(string), on, off)(s)
		*dst = normal == on
		return normal, err
	}
}

func yesNo(dst *bool) parser {
	return func(s string) (string, error) {
		normal, err := either(dst, "yes", "no")(s)
		if err != nil {
			err = errors.New("argument must be 'yes' or 'no'")
		}
		return normal, err
	}
}

func logLevel(dst *slog.Level) parser {
	return func(s string) (string, error) {
		name, err := oneOf(new(string), "debug", "verbose", "notice", "warning", "nothing")(s)
		*dst = map[string]slog.Level{
			"debug":   slog.LevelDebug,
			"verbose": slog.LevelDebug,
			"notice":  slog.LevelInfo,
			"warning": slog.LevelWarn,
			"nothing": math.MaxInt32,
		}[name]
		return name, err
	}
}

func outOfRange(low, high int) error {
	return fmt.Errorf("argument must be between %d and %d inclusive", low, high)
}

func integer(dst *int, low, high int) parser {
	return func(s string) (string, error) {
		n, err := strconv.Atoi(s)
		if err != nil || strconv.Itoa(n) != s {
			return "", errors.New("argument couldn't be parsed into an integer")
		}
		if n < low || n > high {
			return "", outOfRange(low, high)
		}
		*dst = n
		return s, nil
	}
}

// duration parses a count of units. One too long for a Duration is forever.
func duration(dst *time.Duration, unit time.Duration, low, high int) parser {
	return func(s string) (string, error) {
		var n int
		normal, err := integer(&n, low, high)(s)
		*dst = time.Duration(min(n, int(math.MaxInt64/unit))) * unit
		return normal, err
	}
}

var sizeUnits = map[string]uint64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}

func size[T int | int64](dst *T, low int) parser {
	return func(s string) (string, error) {
		suffix := strings.TrimLeft(s, "0123456789")
		n, err := strconv.ParseUint(strings.TrimSuffix(s, suffix), 10, 64)
		unit, ok := sizeUnits[strings.ToLower(suffix)]
		if err != nil || !ok {
			return "", errors.New("argument must be a memory value")
		}
		if n > maxInt/unit || n*unit < uint64(low) {
			return "", outOfRange(low, maxInt)
		}
		*dst = T(n * unit)
		return strconv.FormatUint(n*unit, 10), nil
	}
}

func permissions(dst *fs.FileMode) parser {
	return func(s string) (string, error) {
		mode, err := strconv.ParseUint(s, 8, 9)
		if err != nil {
			return "", errors.New("argument must be an octal number between 0 and 777")
		}
		*dst = fs.FileMode(mode)
		return strconv.FormatUint(mode, 8), nil
	}
}

func addresses(dst *[]Address) parser {
	return func(s string) (string, error) {
		*dst = nil
		fields := strings.Fields(s)
		for _, field := range fields {
			host, optional := strings.CutPrefix(field, "-")
			if host == "" || strings.ContainsAny(host, "#,") {
				return "", errors.New("arguments must be addresses, separated by spaces")
			}
			*dst = append(*dst, Address{host, optional})
		}
		return strings.Join(fields, " "), nil
	}
}

func listenAddress(dst *string) parser {
	return func(s string) (string, error) {
		if _, _, err := net.SplitHostPort(s); s != "" && err != nil {
			return "", errors.New("argument must be host:port, such as 127.0.0.1:9121")
		}
		return text(dst)(s)
	}
}

func replicationSource(dst *string) parser {
	return func(s string) (string, error) {
		fields := strings.Fields(s)
		if s = strings.Join(fields, " "); s == "" || strings.EqualFold(s, "no one") {
			return text(dst)("")
		}
		if len(fields) != 2 {
			return "", errors.New("arguments must be a host and a port")
		}
		*dst = net.JoinHostPort(fields[0], fields[1])
		_, err := integer(new(int), 0, 65535)(fields[1])
		return s, err
	}
}

func percentiles(dst *[]float64) parser {
	return func(s string) (string, error) {
		*dst = nil
		fields := strings.Fields(s)
		for i, field := range fields {
			p, err := strconv.ParseFloat(field, 64)
			if err != nil || math.IsNaN(p) {
				return "", replyError("Invalid latency-tracking-info-percentiles parameters")
			}
			if p < 0 || p > 100 {
				return "", errors.New("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
			}
			*dst = append(*dst, p)
			fields[i] = strconv.FormatFloat(p, 'f', -1, 64)
		}
		return strings.Join(fields, " "), nil
	}
}

// outputLimits changes the classes that are named and keeps the others.
func outputLimits(dst *OutputLimits) parser {
	classes := map[string]*OutputLimit{"normal": &dst.Normal, "slave": &dst.Replica, "replica": &dst.Replica, "pubsub": &dst.PubSub}
	return func(s string) (string, error) {
		fields := strings.Fields(s)
		if len(fields) == 0 || len(fields)%4 != 0 {
			return "", replyError("Wrong number of arguments in buffer limit configuration.")
		}
		for group := range slices.Chunk(fields, 4) {
			limit := classes[strings.ToLower(group[0])]
			if limit == nil {
				return "", replyError("Invalid client class specified in buffer limit configuration.")
			}
			for i, parse := range []parser{size(&limit.Hard, 0), size(&limit.Soft, 0), duration(&limit.SoftFor, time.Second, 0, maxInt32)} {
				if _, err := parse(group[1+i]); err != nil {
					return "", replyError("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
				}
			}
		}
		var normal []string
		for _, class := range []string{"normal", "slave", "pubsub"} {
			limit := classes[class]
			normal = append(normal, fmt.Sprintf("%s %d %d %d", class, limit.Hard, limit.Soft, limit.SoftFor/time.Second))
		}
		return strings.Join(normal, " "), nil
	}
}

const (
	eventsOfA    = "g$lshzxetda"
	eventLetters = "g$lshzxetdanocKEmSTIV" // in the order that CONFIG GET shows
)

func eventClasses(dst *string) parser {
	return func(s string) (string, error) {
		s = strings.ReplaceAll(s, "A", eventsOfA)
		if strings.Trim(s, eventLetters) != "" {
			return "", replyError("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
		}
		*dst = string(slices.DeleteFunc([]rune(eventLetters), func(r rune) bool { return !strings.ContainsRune(s, r) }))
		return strings.Replace(*dst, eventsOfA, "A", 1), nil
	}
}
