// stage.js BINARY FOLDER: lays out three npm packages in FOLDER, for `npm pack`.
//
//   whole     the Pi package with this platform's binary, to install from a file
//   main      the Pi package with a launcher, for a registry
//   platform  this platform's binary, on which `main` depends
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Those that the release workflow builds. */
const RELEASED = ["darwin-arm64", "linux-arm64", "linux-x64", "win32-x64"];
const ROOT = join(import.meta.dirname, "../..");

const [binary, folder] = process.argv.slice(2);
if (!binary || !folder) throw new Error("usage: stage.js BINARY FOLDER");

const { scripts, devDependencies, ...source } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const { name, version, license } = source;
const platform = `${process.platform}-${process.arch}`;
const program = process.platform === "win32" ? "bin/ues.exe" : "bin/ues";
const onlyHere = {
  os: [process.platform],
  cpu: [process.arch],
  ...(process.platform === "linux" && { libc: ["glibc"] }),
};

// npm takes a package from a workflow without a token only if the package names that workflow's repository.
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: path } = process.env;
const repository = server && path ? { type: "git", url: `git+${server}/${path}.git` } : undefined;

/** @type {(kind: string, executable: [from: string, to: string], manifest: object) => string} */
const stage = (kind, [from, to], manifest) => {
  const top = join(folder, kind);
  cpSync(from, join(top, to), { dereference: true });
  chmodSync(join(top, to), 0o755);
  cpSync(join(ROOT, "LICENSE"), join(top, "LICENSE"));
  writeFileSync(join(top, "package.json"), `${JSON.stringify({ ...manifest, repository }, null, 2)}\n`);
  return top;
};

/** @type {typeof stage} */
const stagePiPackage = (kind, executable, fields) => {
  const files = [...source.files, "bin", "man"];
  const top = stage(kind, executable, {
    ...source,
    files,
    bin: { ues: executable[1] },
    directories: { man: "man" },
    ...fields,
  });
  for (const part of ["pi-extension", "skills", "README.md"])
    cpSync(join(ROOT, part), join(top, part), { recursive: true });
  execFileSync(binary, ["man", join(top, "man")]);
  return top;
};

stagePiPackage("whole", [binary, program], { ues: { binary: program }, ...onlyHere });
stagePiPackage("main", [join(import.meta.dirname, "launcher.js"), "bin/ues.js"], {
  optionalDependencies: Object.fromEntries([...RELEASED, platform].map((it) => [`${name}-${it}`, version])),
});
stage("platform", [binary, program], {
  name: `${name}-${platform}`,
  version,
  description: `The binary of ${name} for ${platform}`,
  license,
  // Yarn would otherwise leave it in a zip file, where it cannot be started.
  preferUnplugged: true,
  ...onlyHere,
});
