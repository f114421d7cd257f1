// Which of the Corefiles among the manifests a Pod's queries would reach.
import { describe, findInstallations, type Installation, whyNoChoice } from "../../installation/installation.ts";
import { fieldAt, type Manifest } from "../../manifests/manifest.ts";
import { InputError } from "../../text/input-error.ts";

/** `dns` is the Service behind the Pods' nameserver. Gives the reason if none fits, or undefined if there are none. */
export function chooseCorefile(
  manifests: readonly Manifest[],
  dns: Manifest | undefined,
): Installation | string | undefined {
  try {
    const found = findInstallations(manifests);
    const all = [...found.likeliest, ...found.others];
    if (all.length === 0) return found.unmatched.length > 0 ? whyNoChoice(found) : undefined;
    const behind = all.filter(({ services }) => services.some(({ manifest }) => manifest === dns));
    const likeliest = behind.length > 0 ? behind : found.likeliest;
    const [only] = likeliest;
    if (!only || likeliest.length > 1) return whyNoChoice({ ...found, likeliest });
    const isElsewhere = behind.length === 0 && only.services.length > 0 && dns && manifests.includes(dns);
    return isElsewhere ? `the server of ${describe(only.configMap)} is not behind ${describe(dns)}` : only;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // The search reads fields of every workload, which a lookup does not need.
    return manifests.some(({ object }) => fieldAt(object, ["data", "Corefile"])) ? error.message : undefined;
  }
}
