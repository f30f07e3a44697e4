package str

import (
	"errors"
	"fmt"
	"math/bits"
)

// The limits of CommonSubsequence. They keep its memory under 70 MiB.
const (
	maxLCSInputBytes = 4 << 20
	maxLCSCells      = 128 << 20
)

var (
	// ErrLCSTableTooLarge says that the product of two lengths is too great.
	ErrLCSTableTooLarge = errors.New("the table for LCS would be too large")
	// ErrLCSInputTooLong says that one string is too long, whatever the other.
	ErrLCSInputTooLong = fmt.Errorf("LCS is limited to strings of %d bytes", maxLCSInputBytes)
)

// Match is a run of Len bytes that one string has at offset A and the other at B.
type Match struct{ A, B, Len int }

// Subsequence is a longest common subsequence of two strings.
type Subsequence struct {
	Text []byte
	// Matches are the runs that make up Text, from last to first.
	Matches []Match
}

// CommonSubsequence returns the longest common subsequence that Redis would pick.
func CommonSubsequence(a, b String) (Subsequence, error) {
	// Redis spends four bytes on a cell, and allows the table one string's length.
	allowedCells := min(a.value.Txn().Limits().StringBytes/4, maxLCSCells)
	switch {
	case a.Len()+1 > allowedCells/(b.Len()+1):
		return Subsequence{}, ErrLCSTableTooLarge
	case a.Len() == 0 || b.Len() == 0:
		return Subsequence{}, nil
	case max(a.Len(), b.Len()) > maxLCSInputBytes:
		return Subsequence{}, ErrLCSInputTooLong
	}
	return traceBack(a.Bytes(), b.Bytes()), nil
}

// lcsTable holds one bit for each pair of offsets i and j. It is clear where
// a[:i] has a longer common subsequence with b[:j+1] than with b[:j].
type lcsTable struct {
	words    []uint64
	rowWords int
}

func (t lcsTable) row(i int) []uint64 { return t.words[i*t.rowWords:][:t.rowWords] }

func (t lcsTable) gains(i, j int) bool { return t.row(i)[j/64]>>(j%64)&1 == 0 }

// newLCSTable fills 64 cells at a step, by the recurrence of Crochemore, Iliopoulos,
// Pinzon and Reid ("A fast and practical bit-vector algorithm for the longest
// common subsequence problem", 2001).
func newLCSTable(a, b []byte) lcsTable {
	t := lcsTable{rowWords: (len(b) + 63) / 64}
	t.words = make([]uint64, (len(a)+1)*t.rowWords)
	for w := range t.rowWords {
		t.words[w] = ^uint64(0)
	}
	var places [256][]uint64 // where b has each byte of a
	for _, c := range a {
		if places[c] == nil {
			places[c] = make([]uint64, t.rowWords)
		}
	}
	for j, c := range b {
		if places[c] != nil {
			places[c][j/64] |= 1 << (j % 64)
		}
	}
	for i, c := range a {
		var sum, carry uint64
		next := t.row(i + 1)
		for w, word := range t.row(i) {
			sum, carry = bits.Add64(word, word&places[c][w], carry)
			next[w] = sum | word&^places[c][w]
		}
	}
	return t
}

func traceBack(a, b []byte) (found Subsequence) {
	table := newLCSTable(a, b)
	for i, j := len(a), len(b); i > 0 && j > 0; {
		run := 0
		for ; i > 0 && j > 0 && a[i-1] == b[j-1]; i, j = i-1, j-1 {
			run++
		}
		switch {
		case run > 0:
			found.Matches = append(found.Matches, Match{A: i, B: j, Len: run})
		case table.gains(i, j-1):
			i--
		default:
			j--
		}
	}
	for n := len(found.Matches) - 1; n >= 0; n-- {
		found.Text = append(found.Text, a[found.Matches[n].A:][:found.Matches[n].Len]...)
	}
	return found
}
