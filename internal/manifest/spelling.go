package manifest

import (
	"strings"
	"unicode"
)

// closest finds the name that a key is probably a misspelling of, or gives "".
func closest(key string, names ...string) string {
	const longestName = 40
	if len(key) > longestName {
		return ""
	}
	key = foldSpelling(key)
	best, bestDistance := "", 3
	for _, name := range names {
		tolerance := min(len(name)/4, 2)
		if len(key) < len(name)-tolerance || len(key) > len(name)+tolerance {
			continue
		}
		if d := editDistance(key, strings.ToLower(name)); d <= tolerance && d < bestDistance {
			best, bestDistance = name, d
		}
	}
	return best
}

// foldSpelling drops case and separators, so that liveness_probe and LivenessProbe are one word.
func foldSpelling(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, key)
}

// editDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func editDistance(a, b string) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, previous, current := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range previous {
		previous[j] = j
	}
	for i := range len(a) {
		current[0] = i + 1
		for j := range len(b) {
			change := 1
			if a[i] == b[j] {
				change = 0
			}
			current[j+1] = min(previous[j+1]+1, current[j]+1, previous[j]+change)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				current[j+1] = min(current[j+1], older[j-1]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}
