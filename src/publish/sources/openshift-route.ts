import { listOf } from "../../manifests/manifest.ts";
import { quote } from "../../text/printable.ts";
import { Draft } from "./claims.ts";
import { GO_OPENSHIFT_ROUTE } from "./go-types.ts";
import { CONDITIONS, holds, mapping, readShape, TEXT } from "./shape.ts";
import { claimantOf, type Source, targetsOf, unlessEmpty } from "./source.ts";
import { groupsByType } from "./target-groups.ts";

const ROUTE = mapping({
  spec: mapping({ host: TEXT }),
  status: mapping({
    ingress: listOf(mapping({ host: TEXT, routerName: TEXT, routerCanonicalHostname: TEXT, conditions: CONDITIONS })),
  }),
});

export const OPENSHIFT_ROUTE_SOURCE: Source = {
  name: "openshift-route",
  label: "route",
  versions: [{ apiVersion: "route.openshift.io/v1", kind: "Route", plural: "routes" }],
  goType: GO_OPENSHIFT_ROUTE,
  read(subject) {
    const { object, annotations, settings } = subject;
    const { openshiftRouterName: router } = settings;
    const { spec, status } = readShape(object, ROUTE);
    const admitting = status.ingress.filter(
      ({ routerName, conditions }) => holds(conditions, "Admitted") && (!router || routerName === router),
    );
    const entry = admitting.find(({ routerCanonicalHostname }) => routerCanonicalHostname);
    const groups = groupsByType(targetsOf(annotations, entry ? [entry.routerCanonicalHostname] : []));
    const whyNone =
      admitting.length > 0
        ? "the router that has admitted the Route gives no routerCanonicalHostname"
        : `${router ? `the router ${quote(router)} has not` : "no router has"} admitted the Route`;
    const offer = { groups, whyNone };
    const draft = new Draft(claimantOf(subject)).add(
      [...(entry?.host ? [entry.host] : []), ...annotations.names()],
      offer,
    );
    if (!entry) {
      const reason = admitting.length > 0 ? "NoTarget" : "NotAccepted";
      for (const name of annotations.names()) draft.miss(name, { reason, message: whyNone });
      if (spec.host || groups.length === 0) draft.miss(spec.host || undefined, { reason, message: whyNone });
    }
    return unlessEmpty(draft.addTemplateNames(offer, settings.combinesFqdnAnnotation).finish());
  },
};
