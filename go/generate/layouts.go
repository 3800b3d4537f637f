package main

import (
	"fmt"
	"go/ast"
	"path"
)

// layouts describes the Go types that a pod template reaches, as reflection names them. The hash of a template covers
// these names.
type layouts struct {
	*source
	definitions map[string]*definition
}

func describeLayouts(r release) (map[string]*definition, error) {
	s, err := download(r)
	if err != nil {
		return nil, err
	}
	l := layouts{s, map[string]*definition{}}
	l.describe(s.declarations("k8s.io/api/core/v1")["PodTemplateSpec"])
	return l.definitions, nil
}

func (l layouts) typeName(within *declaration, expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return "*" + l.typeName(within, expr.X)
	case *ast.ArrayType:
		return "[]" + l.typeName(within, expr.Elt)
	case *ast.MapType:
		return "map[" + l.typeName(within, expr.Key) + "]" + l.typeName(within, expr.Value)
	}
	named := l.resolve(within, expr)
	switch {
	case named == nil:
		return fmt.Sprint(expr)
	case named.isAlias:
		return l.typeName(named, named.expr)
	}
	return l.describe(named)
}

func (l layouts) describe(owner *declaration) string {
	name := path.Base(owner.pkg) + "." + owner.name
	if l.definitions[owner.definitionName()] != nil || specialShapes[owner.name] != "" {
		return name
	}
	described := &definition{line: name}
	l.definitions[owner.definitionName()] = described
	structure, isStruct := owner.expr.(*ast.StructType)
	if !isStruct {
		described.line += fact("is", l.typeName(owner, owner.expr))
		return name
	}
	for _, field := range structure.Fields.List {
		facts := fact("type", l.typeName(owner, field.Type)) + fact("json", jsonTag(field)[0])
		described.fields = append(described.fields, "  "+l.fieldName(owner, field)+facts)
	}
	return name
}

func (l layouts) fieldName(owner *declaration, field *ast.Field) string {
	if len(field.Names) == 0 {
		return l.resolve(owner, field.Type).name
	}
	return field.Names[0].Name
}
