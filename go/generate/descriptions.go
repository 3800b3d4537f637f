package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// A wording holds from one release on.
type wording struct {
	since int
	text  string
}

// mergedDescriptions has the wordings under definition and field, with a NUL between the two.
type mergedDescriptions map[string][]wording

func (m mergedDescriptions) add(r release, definitions map[string]*definition) {
	for name, described := range definitions {
		// wherry words the descriptions of lists itself.
		if _, hasItems := described.descriptions["items"]; hasItems && strings.HasSuffix(name, "List") {
			continue
		}
		for field, text := range described.descriptions {
			key := name + "\x00" + field
			if known := m[key]; len(known) == 0 || known[len(known)-1].text != text {
				m[key] = append(known, wording{r.minor, text})
			}
		}
	}
}

// write gives sorted records of definition, field, first release and text, each part ended by a NUL.
func (m mergedDescriptions) write(path string) error {
	var packed bytes.Buffer
	records, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if len(m[key]) == 1 && m[key][0].text == "" {
			continue
		}
		for _, w := range m[key] {
			if _, err := fmt.Fprintf(records, "%s\x00%d\x00%s\x00", key, w.since, w.text); err != nil {
				return err
			}
		}
	}
	if err := records.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}
