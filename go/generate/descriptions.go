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

// The server appends this to a field's own text. wherry lists the values itself.
const enumHeading = "\n\nPossible enum values:"

// writeDescriptions writes sorted records of definition, field and text, each part ended by a NUL.
// A type's own description has an empty field.
func writeDescriptions(path string, published map[string]definition) error {
	var packed bytes.Buffer
	records, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(published)) {
		// wherry words the descriptions of lists itself.
		if _, hasItems := published[name].Properties["items"]; hasItems && strings.HasSuffix(name, "List") {
			continue
		}
		texts := descriptionsOf(published[name])
		for _, field := range slices.Sorted(maps.Keys(texts)) {
			if texts[field] == "" {
				continue
			}
			if _, err := fmt.Fprintf(records, "%s\x00%s\x00%s\x00", name, field, texts[field]); err != nil {
				return err
			}
		}
	}
	if err := records.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}

func descriptionsOf(owner definition) map[string]string {
	texts := map[string]string{"": owner.Description}
	for field, property := range owner.Properties {
		text, _, isEnum := strings.Cut(property.Description, enumHeading)
		if isEnum {
			text = strings.TrimSuffix(text, "\n")
		}
		texts[field] = text
	}
	return texts
}
