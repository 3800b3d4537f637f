package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// source reads packages as they are needed. It compiles nothing, so one program reads every release.
type source struct {
	folders  map[string]string
	packages map[string]map[string]*declaration
}

// A declaration is a named Go type.
type declaration struct {
	pkg, name string
	expr      ast.Expr
	isAlias   bool
	comment   comment
	// By the name that the declaring file uses.
	imports map[string]string
	// The constants of this type, by name.
	constants map[string]ast.Expr
}

func download(r release) (*source, error) {
	s := &source{map[string]string{}, map[string]map[string]*declaration{}}
	for _, name := range []string{"api", "apimachinery", "apiextensions-apiserver", "kube-aggregator"} {
		command := exec.Command("go", "mod", "download", "-json", "k8s.io/"+name+"@"+r.modules)
		// Outside our module, whose go.sum is to stay as it is.
		command.Dir = os.TempDir()
		output, err := command.Output()
		if err != nil {
			return nil, fmt.Errorf("downloading k8s.io/%s: %w: %s", name, err, output)
		}
		var module struct{ Dir string }
		if err := json.Unmarshal(output, &module); err != nil {
			return nil, err
		}
		s.folders[name] = module.Dir
	}
	return s, nil
}

// declarations is empty for a package that the release lacks.
func (s *source) declarations(pkg string) map[string]*declaration {
	if known, isRead := s.packages[pkg]; isRead {
		return known
	}
	module, rest, _ := strings.Cut(strings.TrimPrefix(pkg, "k8s.io/"), "/")
	paths, _ := filepath.Glob(filepath.Join(s.folders[module], rest, "*.go"))
	var files []*ast.File
	found := map[string]*declaration{}
	for _, file := range paths {
		if strings.HasSuffix(file, "_test.go") || strings.Contains(filepath.Base(file), "generated") {
			continue
		}
		positions := token.NewFileSet()
		parsed, err := parser.ParseFile(positions, file, nil, parser.ParseComments)
		if err != nil {
			panic(err)
		}
		files = append(files, parsed)
		readTypes(found, pkg, parsed, positions)
	}
	for _, file := range files {
		readConstants(found, file)
	}
	s.packages[pkg] = found
	return found
}

func readTypes(found map[string]*declaration, pkg string, file *ast.File, positions *token.FileSet) {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if spec.Name != nil {
			imports[spec.Name.Name] = imported
		} else {
			imports[path.Base(imported)] = imported
		}
	}
	endingAt := map[int]*ast.CommentGroup{}
	for _, group := range file.Comments {
		endingAt[positions.Position(group.End()).Line] = group
	}
	for _, decl := range file.Decls {
		block, isGeneral := decl.(*ast.GenDecl)
		if !isGeneral || block.Tok != token.TYPE {
			continue
		}
		for _, spec := range block.Specs {
			spec := spec.(*ast.TypeSpec)
			line := positions.Position(spec.Pos()).Line
			own := readComment(endingAt[line-1])
			if group := endingAt[line-1]; group != nil {
				line = positions.Position(group.Pos()).Line
			}
			// A kind's lifecycle stands in a comment of its own, a blank line further up.
			for key, values := range readComment(endingAt[line-2]).markers {
				if strings.HasPrefix(key, lifecycleMarker) {
					own.markers[key] = values
				}
			}
			found[spec.Name.Name] = &declaration{
				pkg, spec.Name.Name, spec.Type, spec.Assign.IsValid(), own, imports, map[string]ast.Expr{},
			}
		}
	}
}

func readConstants(found map[string]*declaration, file *ast.File) {
	ast.Inspect(file, func(node ast.Node) bool {
		spec, isValue := node.(*ast.ValueSpec)
		if !isValue || len(spec.Values) != 1 {
			_, isFunction := node.(*ast.FuncDecl)
			return !isFunction
		}
		typeName, value := spec.Type, spec.Values[0]
		if conversion, isCall := value.(*ast.CallExpr); isCall && len(conversion.Args) == 1 {
			typeName, value = conversion.Fun, conversion.Args[0]
		}
		if name, isLocal := typeName.(*ast.Ident); isLocal && found[name.Name] != nil {
			found[name.Name].constants[spec.Names[0].Name] = value
		}
		return false
	})
}

// constant gives the text of one of a type's constants, which may be that of another package's.
func (s *source) constant(owner *declaration, name string) string {
	if other, isImported := owner.constants[name].(*ast.SelectorExpr); isImported {
		for _, d := range s.declarations(owner.imports[other.X.(*ast.Ident).Name]) {
			if d.constants[other.Sel.Name] != nil {
				return s.constant(d, other.Sel.Name)
			}
		}
	}
	text, _ := strconv.Unquote(owner.constants[name].(*ast.BasicLit).Value)
	return text
}

// resolve finds the declaration that a type expression in `within` names. It is nil for any other expression.
func (s *source) resolve(within *declaration, expr ast.Expr) *declaration {
	var found *declaration
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return s.resolve(within, expr.X)
	case *ast.Ident:
		found = s.declarations(within.pkg)[expr.Name]
	case *ast.SelectorExpr:
		found = s.declarations(within.imports[expr.X.(*ast.Ident).Name])[expr.Sel.Name]
	}
	return found
}

// original is resolve, through any alias.
func (s *source) original(within *declaration, expr ast.Expr) *declaration {
	found := s.resolve(within, expr)
	if found != nil && found.isAlias {
		return s.original(found, found.expr)
	}
	return found
}

// definitionName turns k8s.io/api/core/v1.Pod into io.k8s.api.core.v1.Pod.
func (d *declaration) definitionName() string {
	parts := strings.Split(d.pkg, "/")
	host := strings.Split(parts[0], ".")
	slices.Reverse(host)
	return strings.Join(slices.Concat(host, parts[1:], []string{d.name}), ".")
}
