package operator

import (
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/conversion"
)

func (*Ferry) Hub() {}

func (alpha *AlphaFerry) ConvertTo(hub conversion.Hub) error {
	from, to, found := strings.Cut(alpha.Spec.Route, "/")
	if !found {
		return fmt.Errorf("the route %q is not FROM/TO", alpha.Spec.Route)
	}
	ferry := hub.(*Ferry)
	ferry.ObjectMeta, ferry.Status = alpha.ObjectMeta, alpha.Status
	ferry.Spec = FerrySpec{From: from, To: to, Seats: alpha.Spec.Capacity}
	return nil
}

func (alpha *AlphaFerry) ConvertFrom(hub conversion.Hub) error {
	ferry := hub.(*Ferry)
	alpha.ObjectMeta, alpha.Status = ferry.ObjectMeta, ferry.Status
	alpha.Spec = AlphaFerrySpec{Route: ferry.Spec.From + "/" + ferry.Spec.To, Capacity: ferry.Spec.Seats}
	return nil
}
