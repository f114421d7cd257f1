import { Option } from "commander";

export function kubeconfigOption(): Option {
  return new Option("--kubeconfig <file>", "the cluster's kubeconfig (default: $KUBECONFIG, or ~/.kube/config)");
}

export function contextOption(): Option {
  return new Option("--context <name>", "a context of the kubeconfig (default: the current one)");
}
