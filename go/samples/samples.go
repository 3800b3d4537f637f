package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"reflect"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
)

// writeSamples records Go's two encodings of each kind: with every field set, with every container
// present but every scalar zero, and empty.
func writeSamples(path string, kinds []kind) error {
	var packed bytes.Buffer
	lines, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return err
	}
	for _, k := range kinds {
		for _, f := range []*filler{{}, {zeros: true}, nil} {
			value := reflect.New(k.goType)
			if f != nil {
				f.fill(value.Elem(), "")
			}
			object := value.Interface().(runtime.Object)
			object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
			text, err := json.Marshal(object)
			if err != nil {
				return err
			}
			wire, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), object)
			if err != nil {
				return err
			}
			if err := json.NewEncoder(lines).Encode(map[string]any{"json": string(text), "protobuf": wire}); err != nil {
				return err
			}
		}
	}
	if err := lines.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}

type filler struct {
	zeros bool
	count int64
	// How many JSON schemas enclose the value; they are the only type that contains itself.
	schemaDepth int
}

func (f *filler) fill(value reflect.Value, name string) {
	f.count++
	if special := f.special(value.Interface()); special != nil {
		value.Set(reflect.ValueOf(special))
		return
	}
	switch value.Kind() {
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		f.fill(value.Elem(), name)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		f.fill(value.Index(0), name)
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		for _, key := range []string{"b", "a"} {
			member := reflect.New(value.Type().Elem()).Elem()
			f.fill(member, name)
			value.SetMapIndex(reflect.ValueOf(key).Convert(value.Type().Key()), member)
		}
	case reflect.Struct:
		if value.Type() == reflect.TypeFor[apiextensionsv1.JSONSchemaProps]() {
			f.schemaDepth++
			defer func() { f.schemaDepth-- }()
		}
		for index := range value.NumField() {
			field := value.Type().Field(index)
			if field.Name != "TypeMeta" && (f.schemaDepth < 2 || field.Type.Kind() == reflect.String) {
				f.fill(value.Field(index), field.Name)
			}
		}
	default:
		if !f.zeros {
			f.fillScalar(value, name)
		}
	}
}

func (f *filler) fillScalar(value reflect.Value, name string) {
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(true)
	case reflect.String:
		value.SetString(name + " <é\n>")
	case reflect.Float64:
		value.SetFloat(float64(f.count) + 0.5)
	case reflect.Uint8:
		value.SetUint(0xfe)
	default:
		value.SetInt(f.count%7*100 - 250)
	}
}

// special returns a value for a type with a codec of its own, or nil. Unions take turns with their forms.
func (f *filler) special(zero any) any {
	moment := time.Date(2024, 2, 29, 12, 30, 45, 0, time.UTC)
	raw := []byte(`{"a":[1,"two"],"b":{}}`)
	inner := apiextensionsv1.JSONSchemaProps{Type: "string"}
	either := func(first, second any) any { return []any{first, second}[f.count%2] }
	switch zero.(type) {
	case metav1.Time:
		return metav1.NewTime(moment)
	case metav1.MicroTime:
		return metav1.NewMicroTime(moment.Add(120 * time.Microsecond))
	case resource.Quantity:
		return either(resource.MustParse("1500m"), resource.MustParse("0"))
	case intstr.IntOrString:
		return either(intstr.FromInt32(-3), intstr.FromString("25%"))
	case runtime.RawExtension:
		return runtime.RawExtension{Raw: raw}
	case metav1.FieldsV1:
		return metav1.FieldsV1{Raw: raw}
	case apiextensionsv1.JSON:
		return apiextensionsv1.JSON{Raw: raw}
	case apiextensionsv1.JSONSchemaPropsOrArray:
		if f.zeros {
			return apiextensionsv1.JSONSchemaPropsOrArray{JSONSchemas: []apiextensionsv1.JSONSchemaProps{inner}}
		}
		return apiextensionsv1.JSONSchemaPropsOrArray{Schema: &inner}
	case apiextensionsv1.JSONSchemaPropsOrBool:
		if f.zeros {
			return apiextensionsv1.JSONSchemaPropsOrBool{}
		}
		return apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &inner}
	case apiextensionsv1.JSONSchemaPropsOrStringArray:
		return either(apiextensionsv1.JSONSchemaPropsOrStringArray{Schema: &inner},
			apiextensionsv1.JSONSchemaPropsOrStringArray{Property: []string{"other"}})
	}
	return nil
}
