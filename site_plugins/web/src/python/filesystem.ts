// Installs bundles in Pyodide's virtual file system, in the browser and under Node.
import { unzipSync } from "fflate";
import type { PyodideAPI } from "pyodide";

/** The environment for a standard library of extracted files, instead of Pyodide's zip. */
export const PYTHON_ENVIRONMENT = {
  PYTHONPATH: "/lib/python:/lib/python/site-packages", // Must match `site_plugins/runtime/`.
  PYTHONDONTWRITEBYTECODE: "1",
};

/** Writes a file without copying `content`, so the caller must not modify `content` afterwards. */
export const writeFileWithoutCopy = (FS: PyodideAPI["FS"], path: string, content: Uint8Array) =>
  FS.writeFile(path, content, { canOwn: true } as object);

export function extractZip(FS: PyodideAPI["FS"], zip: Uint8Array) {
  let previousDirectory = "";
  for (const [path, content] of Object.entries(unzipSync(zip))) {
    const directory = path.slice(0, path.lastIndexOf("/"));
    if (directory !== previousDirectory) FS.mkdirTree(directory);
    previousDirectory = directory;
    writeFileWithoutCopy(FS, path, content);
  }
}
