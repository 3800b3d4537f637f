package main

import "strings"

// The fields whose markers do not say what the server does. With "", the field stays or its kind's rules drop it.
var correctedGates = map[string]string{
	"BasicDevice.allowMultipleAllocations":      "DRAConsumableCapacity",
	"ContainerStatus.allocatedResources":        "InPlacePodVerticalScaling",
	"ContainerStatus.stopSignal":                "",
	"DeploymentStatus.terminatingReplicas":      "DeploymentReplicaSetTerminatingReplicas",
	"DeviceRequestAllocationResult.tolerations": "",
	"EndpointHints.forNodes":                    "PreferSameTrafficDistribution",
	"JobSpec.managedBy":                         "JobManagedBy",
	"NodeRuntimeHandlerFeatures.userNamespaces": "",
	"NodeStatus.runtimeHandlers":                "",
	"PodSpec.hostUsers":                         "UserNamespacesSupport",
	"PodStatus.resize":                          "",
	"ReplicaSetStatus.terminatingReplicas":      "DeploymentReplicaSetTerminatingReplicas",
	"TokenRequestSpec.attestations":             "APIServerWebhookAuthenticationToken",
	"TopologySpreadConstraint.matchLabelKeys":   "MatchLabelKeysInPodTopologySpread",
	"TypedObjectReference.namespace":            "",
	"VolumeMountStatus.volumeStatus":            "ImageVolumeWithDigest",
	"VolumeProjection.podCertificate":           "PodCertificateRequest",
	"VolumeStatus.image":                        "",
}

// The fields that the server has dropped only since a later release.
var droppedSince = map[string]int{
	"DeviceConstraint.distinctAttribute": 35,
	"DeviceRequest.tolerations":          35, "DeviceSubRequest.tolerations": 35, "ExactDeviceRequest.tolerations": 35,
}

// markedGates has the gate that any release or API version marks a field with, under Type.field. Markers come late and
// go early, and a type that reads the same in two releases needs only one table.
type markedGates map[string]string

// of gives the feature gate without which the server drops a field.
func (m markedGates) of(r release, field string, doc comment) string {
	if words := strings.FieldsFunc(doc.value("featureGate"), func(c rune) bool { return c == ',' || c == ' ' }); len(words) > 0 {
		m[field] = words[0]
	}
	if corrected, isCorrected := correctedGates[field]; isCorrected {
		return corrected
	}
	if r.minor < droppedSince[field] || field == "AllocationResult.allocationTimestamp" && r.minor > 34 {
		return ""
	}
	return m[field]
}
