package main

import (
	"fmt"
	"go/ast"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Types with codecs of their own, by the shape that wherry gives them.
var specialShapes = map[string]string{
	"Time": "Time", "MicroTime": "MicroTime", "Quantity": "Quantity", "IntOrString": "IntOrString",
	"RawExtension": "Raw", "FieldsV1": "Raw", "JSON": "Raw",
	"JSONSchemaPropsOrArray": "SchemaOrArray", "JSONSchemaPropsOrBool": "SchemaOrBool",
	"JSONSchemaPropsOrStringArray": "SchemaOrStrings",
}

var scalarShapes = map[string]string{
	"bool": "Bool", "int32": "Int32", "int64": "Int64", "float64": "Float", "string": "String",
}

var zeroValues = map[string]string{"Bool": "false", "Int32": "0", "Int64": "0", "Float": "0", "String": `""`}

// OpenAPI publishes these, and no kind reaches them.
var describedOnly = []string{metaPackage + " Patch", metaPackage + " WatchEvent", "k8s.io/apimachinery/pkg/version Info"}

// A definition is what one release says of a struct.
type definition struct {
	// Empty for a type that types.txt leaves out.
	line string
	// In the order of the struct.
	fields []string
	// By field. That of the type itself is under "".
	descriptions map[string]string
}

type describer struct {
	*source
	release     release
	gates       markedGates
	kinds       map[*declaration]string
	definitions map[string]*definition
}

// describe gives the definitions of all that a release's kinds reach, by name.
func describe(r release, gates markedGates) (map[string]*definition, error) {
	s, err := download(r)
	if err != nil {
		return nil, err
	}
	d := describer{s, r, gates, listKinds(s, r), map[string]*definition{}}
	for kind := range d.kinds {
		d.describeStruct(kind)
	}
	for _, name := range describedOnly {
		pkg, typeName, _ := strings.Cut(name, " ")
		d.describeWordsOnly(s.declarations(pkg)[typeName])
	}
	return d.definitions, nil
}

func (d describer) shape(within *declaration, expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return d.shape(within, expr.X)
	case *ast.MapType:
		return "{}" + d.shape(within, expr.Value)
	case *ast.ArrayType:
		if item, isNamed := expr.Elt.(*ast.Ident); isNamed && item.Name == "byte" {
			return "Bytes"
		}
		return "[]" + d.shape(within, expr.Elt)
	}
	named := d.original(within, expr)
	if named == nil {
		shape, isKnown := scalarShapes[fmt.Sprint(expr)]
		if !isKnown {
			panic(fmt.Sprintf("no shape for %v in %s", expr, within.definitionName()))
		}
		return shape
	}
	if _, isStruct := named.expr.(*ast.StructType); isStruct {
		d.describeStruct(named)
		return named.definitionName()
	}
	shape := d.shape(named, named.expr)
	// Such a list is a message of its own.
	if items, isList := strings.CutPrefix(shape, "[]"); isList && named.comment.has("protobuf.nullable") {
		return "()" + items
	}
	return shape
}

func (d describer) describeStruct(owner *declaration) {
	name := owner.definitionName()
	if d.definitions[name] != nil {
		return
	}
	described := &definition{
		line: name + fact("shape", specialShapes[owner.name]) + fact("mapType", owner.comment.value("structType")) +
			d.kinds[owner],
		descriptions: map[string]string{"": owner.comment.description},
	}
	d.definitions[name] = described
	if specialShapes[owner.name] == "" {
		d.describeFields(described, owner, "")
	}
}

func (d describer) describeWordsOnly(owner *declaration) {
	descriptions := map[string]string{"": owner.comment.description}
	for _, field := range owner.expr.(*ast.StructType).Fields.List {
		descriptions[jsonTag(field)[0]] = readComment(field.Doc).description
	}
	d.definitions[owner.definitionName()] = &definition{descriptions: descriptions}
}

// describeFields flattens inlined structs. Their fields' protobuf numbers are paths, such as 2.1.
func (d describer) describeFields(described *definition, owner *declaration, wirePrefix string) {
	for _, field := range owner.expr.(*ast.StructType).Fields.List {
		name, wire := jsonTag(field)[0], ""
		if parts := strings.Split(tags(field).Get("protobuf"), ","); len(parts) > 1 && owner.name != "TypeMeta" {
			wire = wirePrefix + parts[1]
		}
		if name == "" {
			d.describeFields(described, d.original(owner, field.Type), wire+".")
			continue
		}
		doc := readComment(field.Doc)
		described.descriptions[name] = doc.description
		described.fields = append(described.fields, "  "+name+d.describeField(owner, field, doc, wire))
	}
}

func (d describer) describeField(owner *declaration, field *ast.Field, doc comment, wire string) string {
	shape := d.shape(owner, field.Type)
	omit := omission(field, shape)
	required := ""
	if doc.has("required") || !doc.has("optional") && !slices.Contains(jsonTag(field), "omitempty") {
		required = "true"
	}
	return fact("shape", shape) + fact("omit", omit) + fact("wire", wire) +
		fact("default", d.publishedDefault(owner, field, doc, shape, omit)) +
		fact("listType", doc.value("listType")) + fact("listKeys", strings.Join(doc.markers["listMapKey"], ",")) +
		fact("mapType", doc.value("mapType", "structType")) + fact("patchStrategy", tags(field).Get("patchStrategy")) +
		fact("patchMergeKey", tags(field).Get("patchMergeKey")) + fact("allowed", d.allowed(owner, field.Type)) +
		fact("required", required) + fact("gate", d.gates.of(d.release, owner.name+"."+jsonTag(field)[0], doc))
}

func (d describer) publishedDefault(owner *declaration, field *ast.Field, doc comment, shape, omit string) string {
	if reference, isReference := strings.CutPrefix(doc.value("default"), "ref("); isReference {
		return strconv.Quote(d.constant(d.original(owner, field.Type), strings.TrimSuffix(reference, ")")))
	}
	switch {
	case doc.has("default"):
		return doc.value("default")
	case isStruct(shape) && specialShapes[shape[strings.LastIndex(shape, ".")+1:]] == "" && !strings.HasPrefix(omit, "Nil"):
		return "{}"
	case omit == "Never":
		return zeroValues[shape]
	}
	return ""
}

// allowed lists the values of an enum, or of the members of a list or map.
func (d describer) allowed(within *declaration, expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.MapType:
		return d.allowed(within, expr.Value)
	case *ast.ArrayType:
		return d.allowed(within, expr.Elt)
	}
	named := d.original(within, expr)
	// Up to 1.34, OpenAPI does not look through an alias, and an alias elsewhere hides the values of these two.
	if named == nil || d.release.minor < 35 && (d.resolve(within, expr).isAlias ||
		named.name == "ScopeType" || named.name == "ReinvocationPolicyType") {
		return ""
	}
	if !named.comment.has("enum") && !named.comment.has("k8s:enum") {
		return ""
	}
	var values []string
	for name := range named.constants {
		values = append(values, d.constant(named, name))
	}
	slices.Sort(values)
	return strings.Join(slices.Compact(values), ",")
}

func isStruct(shape string) bool {
	return strings.HasPrefix(shape, "io.")
}

func tags(field *ast.Field) reflect.StructTag {
	if field.Tag == nil {
		return ""
	}
	return reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
}

func jsonTag(field *ast.Field) []string {
	return strings.Split(tags(field).Get("json"), ",")
}

func omission(field *ast.Field, shape string) string {
	omitEmpty := slices.Contains(jsonTag(field), "omitempty")
	_, isPointer := field.Type.(*ast.StarExpr)
	switch {
	case isPointer && omitEmpty:
		return "Nil"
	case isPointer:
		return "NilAsNull"
	case slices.Contains(jsonTag(field), "omitzero"), omitEmpty && !isStruct(shape):
		return "Zero"
	}
	return "Never"
}

func fact(key, value string) string {
	if value == "" {
		return ""
	}
	return "\t" + key + "=" + value
}
