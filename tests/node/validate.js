// Runs Khronos's validator. Reads {path} from standard input and prints the errors as JSON.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import validator from "gltf-validator";

const ERROR = 0;
const { path } = JSON.parse(readFileSync(0, "utf8"));
const read = (file) => new Uint8Array(readFileSync(file));

const errors = await validator
  .validateBytes(read(path), {
    maxIssues: 0,
    externalResourceFunction: async (uri) => read(resolve(dirname(path), decodeURIComponent(uri))),
  })
  .then(
    ({ issues }) =>
      issues.messages
        .filter(({ severity }) => severity === ERROR)
        .map(({ code, pointer, message }) => `${code} at ${pointer ?? "the file"}: ${message}`),
    (reason) => [String(reason)],
  );
console.log(JSON.stringify(errors));
