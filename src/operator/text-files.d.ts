// The build bundles these as strings.
declare module "*.yaml" {
  const text: string;
  export default text;
}
