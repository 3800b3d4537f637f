// Command generate writes the facts about the built-in kinds that wherry is built from.
//
// It reads the source of each release's API modules. Run it through `cargo xtask generate`.
package main

import (
	"log"
	"os"
	"path/filepath"
)

// A release of Kubernetes, with the version of its Go modules.
type release struct {
	minor   int
	modules string
}

var releases = []release{{34, "v0.34.3"}, {35, "v0.35.6"}, {36, "v0.36.3"}, {37, "v0.37.2"}}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate GENERATED_FOLDER LAYOUTS_FILE")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
	if err := generateLayouts(os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func generateLayouts(file string) error {
	types := mergedTypes{}
	for _, r := range releases {
		definitions, err := describeLayouts(r)
		if err != nil {
			return err
		}
		types.add(r, definitions)
	}
	return os.WriteFile(file, types.text(), 0o644)
}

func generate(folder string) error {
	types, descriptions := mergedTypes{}, mergedDescriptions{}
	gates := markedGates{}
	// A first reading only gathers the gates.
	for _, r := range releases {
		if _, err := describe(r, gates); err != nil {
			return err
		}
	}
	for _, r := range releases {
		definitions, err := describe(r, gates)
		if err != nil {
			return err
		}
		types.add(r, definitions)
		descriptions.add(r, definitions)
	}
	if err := os.WriteFile(filepath.Join(folder, "types.txt"), types.text(), 0o644); err != nil {
		return err
	}
	return descriptions.write(filepath.Join(folder, "descriptions.gz"))
}
