package main

import (
	"go/ast"
	"slices"
	"strconv"
	"strings"
)

const (
	lifecycleMarker = "k8s:prerelease-lifecycle-gen:"
	metaPackage     = "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A group's folder, its name, and its versions.
var groups = [][3]string{
	{"api/admissionregistration", "admissionregistration.k8s.io", "v1 v1beta1 v1alpha1"},
	{"api/apidiscovery", "apidiscovery.k8s.io", "v2"},
	{"api/apiserverinternal", "internal.apiserver.k8s.io", "v1alpha1"},
	{"api/apps", "apps", "v1"},
	{"api/authentication", "authentication.k8s.io", "v1"},
	{"api/authorization", "authorization.k8s.io", "v1"},
	{"api/autoscaling", "autoscaling", "v1 v2"},
	{"api/batch", "batch", "v1"},
	{"api/certificates", "certificates.k8s.io", "v1 v1beta1 v1alpha1"},
	{"api/coordination", "coordination.k8s.io", "v1 v1beta1 v1alpha2"},
	{"api/core", "", "v1"},
	{"api/discovery", "discovery.k8s.io", "v1"},
	{"api/events", "events.k8s.io", "v1"},
	{"api/flowcontrol", "flowcontrol.apiserver.k8s.io", "v1"},
	{"api/networking", "networking.k8s.io", "v1 v1beta1"},
	{"api/node", "node.k8s.io", "v1"},
	{"api/policy", "policy", "v1"},
	{"api/rbac", "rbac.authorization.k8s.io", "v1"},
	{"api/resource", "resource.k8s.io", "v1 v1beta2 v1beta1 v1alpha3"},
	{"api/scheduling", "scheduling.k8s.io", "v1"},
	{"api/storage", "storage.k8s.io", "v1 v1beta1 v1alpha1"},
	{"api/storagemigration", "storagemigration.k8s.io", "v1 v1beta1"},
	{"apiextensions-apiserver/pkg/apis/apiextensions", "apiextensions.k8s.io", "v1"},
	{"kube-aggregator/pkg/apis/apiregistration", "apiregistration.k8s.io", "v1"},
}

// These have metadata, and are never sent.
var notKinds = []string{"RangeAllocation", "PodStatusResult", "APIGroupDiscovery"}

// The kinds of the server's own machinery.
var metaKinds = map[string]string{
	"Status": "v1", "DeleteOptions": "v1", "APIVersions": "v1", "APIGroup": "v1", "APIGroupList": "v1",
	"APIResourceList": "v1", "PartialObjectMetadata": "meta.k8s.io/v1", "PartialObjectMetadataList": "meta.k8s.io/v1",
}

// listKinds gives the facts of each type that can stand at the top of a document.
func listKinds(s *source, r release) map[*declaration]string {
	kinds := map[*declaration]string{}
	for name, apiVersion := range metaKinds {
		kinds[s.declarations(metaPackage)[name]] = fact("apiVersion", apiVersion)
	}
	for _, group := range groups {
		for version := range strings.FieldsSeq(group[2]) {
			for name, d := range s.declarations("k8s.io/" + group[0] + "/" + version) {
				if !hasMetadata(d) || slices.Contains(notKinds, name) {
					continue
				}
				if facts, isServed := lifecycle(d, version, r); isServed {
					kinds[d] = fact("apiVersion", strings.TrimPrefix(group[1]+"/"+version, "/")) + facts
				}
			}
		}
	}
	return kinds
}

func hasMetadata(d *declaration) bool {
	body, isStruct := d.expr.(*ast.StructType)
	if !isStruct || len(body.Fields.List) < 2 || jsonTag(body.Fields.List[1])[0] != "metadata" {
		return false
	}
	first, isImported := body.Fields.List[0].Type.(*ast.SelectorExpr)
	return isImported && first.Sel.Name == "TypeMeta"
}

// An alpha or beta kind is deprecated three releases after it came, and removed after three more, unless it says otherwise.
func lifecycle(d *declaration, version string, r release) (facts string, isServed bool) {
	if !strings.Contains(version, "alpha") && !strings.Contains(version, "beta") {
		return "", true
	}
	minor := func(step string, otherwise int) int {
		if number, err := strconv.Atoi(strings.TrimPrefix(d.comment.value(lifecycleMarker+step), "1.")); err == nil {
			return number
		}
		return otherwise
	}
	deprecated := minor("deprecated", minor("introduced", r.minor)+3)
	removed := minor("removed", deprecated+3)
	if deprecated <= r.minor {
		facts = fact("deprecated", strconv.Itoa(deprecated)) + fact("removed", strconv.Itoa(removed)) +
			fact("replacement", d.comment.value(lifecycleMarker+"replacement"))
	}
	return facts, r.minor < removed
}
