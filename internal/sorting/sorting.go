// Package sorting sorts with one copy of the algorithm. slices.SortFunc compiles another for each type
// of item, which for the twenty short lists that the agent sorts is 0.2 MiB of the binary.
package sorting

import "sort"

// Stable is slices.SortStableFunc.
func Stable[T any](items []T, compare func(a, b T) int) {
	sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
}
