// Package suggest finds the known word that a misspelt one was meant to be.
package suggest

import "strings"

// maxEdits bounds how far a suggestion may lie from the word, however long.
const maxEdits = 3

// Nearest returns the known word that a person who wrote word probably meant.
// Letter case is ignored, swapping two neighbouring letters counts as one edit,
// and one edit is allowed for every three letters. The order of known does not
// matter: of words equally near, the alphabetically first wins.
func Nearest(word string, known []string) (string, bool) {
	written := []rune(strings.ToLower(word))
	var best string
	least := maxEdits + 1
	for _, candidate := range known {
		if candidate == word {
			return word, true
		}
		meant := []rune(strings.ToLower(candidate))
		longer, shorter := max(len(written), len(meant)), min(len(written), len(meant))
		allowed := min(longer/3, maxEdits)
		if longer-shorter > allowed {
			continue
		}
		d := distance(written, meant)
		if d <= allowed && (d < least || d == least && candidate < best) {
			best, least = candidate, d
		}
	}
	return best, least <= maxEdits
}

// Hint returns the end of a sentence that offers the [Nearest] word, or "" if there is none.
func Hint(word string, known []string) string {
	if near, ok := Nearest(word, known); ok {
		return "; did you mean " + near + "?"
	}
	return ""
}

// distance is the optimal string alignment distance between a and b.
func distance(a, b []rune) int {
	twoAbove := make([]int, len(b)+1)
	above := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range above {
		above[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoAbove[j-1]+1)
			}
		}
		twoAbove, above, row = above, row, twoAbove
	}
	return above[len(b)]
}
