/** The build puts the module's bytes into the script, so that a page works from the disk too. */
declare module "ca3-wasm" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}
