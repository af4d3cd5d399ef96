package fleet

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const folderPrefix = "context="

var unsafeInFolder = regexp.MustCompile(`[^a-z0-9_-]+`)

// folderOf gives different contexts different folders, even where case does
// not count. A context may be named anything: an ARN, or "..".
func folderOf(context string) string {
	plain := unsafeInFolder.ReplaceAllString(strings.ToLower(context), "-")
	if plain = plain[max(0, len(plain)-100):]; plain != context {
		sum := sha256.Sum256([]byte(context))
		plain += fmt.Sprintf(".%x", sum[:4])
	}
	return folderPrefix + plain
}

// RefuseMixed keeps the backups of a whole fleet from being restored into one cluster.
func RefuseMixed(paths []string) error {
	for _, path := range paths {
		entries, _ := os.ReadDir(path) // Whoever reads the backups tells what is wrong with a path.
		for _, entry := range entries {
			if entry.IsDir() && strings.HasPrefix(entry.Name(), folderPrefix) {
				return fmt.Errorf("%s holds one folder for each cluster: name this cluster's, such as %s, or single files",
					path, filepath.Join(path, entry.Name()))
			}
		}
	}
	return nil
}
