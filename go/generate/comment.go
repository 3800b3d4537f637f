package main

import (
	"go/ast"
	"strings"
)

// A comment is a description, and the markers among its lines, such as `+listType=map`.
type comment struct {
	description string
	markers     map[string][]string
}

func readComment(group *ast.CommentGroup) comment {
	var text strings.Builder
	markers, isOver := map[string][]string{}, false
	for line := range strings.Lines(group.Text()) {
		line = strings.TrimRight(line, " \n")
		trimmed := strings.TrimLeft(line, " ")
		switch {
		case strings.HasPrefix(trimmed, "+"):
			key, value, _ := strings.Cut(trimmed[1:], "=")
			markers[key] = append(markers[key], value)
		case line == "---":
			isOver = true
		case isOver || strings.HasPrefix(trimmed, "TODO"):
		case line == "":
			endLine(&text)
			text.WriteString("\n\n")
		case line[0] == ' ' || line[0] == '\t':
			endLine(&text)
			text.WriteString("\n" + line + "\n")
		default:
			text.WriteString(line + " ")
		}
	}
	return comment{strings.TrimSpace(text.String()), markers}
}

// endLine takes back the space or line break after the last line.
func endLine(text *strings.Builder) {
	if written := text.String(); written != "" {
		text.Reset()
		text.WriteString(written[:len(written)-1])
	}
}

func (c comment) has(marker string) bool {
	return c.markers[marker] != nil
}

// value is that of the first of these markers that is there.
func (c comment) value(markers ...string) string {
	for _, marker := range markers {
		if c.has(marker) {
			return c.markers[marker][0]
		}
	}
	return ""
}
