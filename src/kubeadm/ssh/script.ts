/** Shell text that is safe to run as it is. */
export class Script {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Part = Script | string | number | false | undefined | readonly (Script | string)[];

function render(part: Part): string {
  if (part === false || part === undefined) return "";
  if (part instanceof Script) return part.text;
  if (typeof part === "object") return part.map(render).join(part[0] instanceof Script ? "\n" : " ");
  const word = String(part);
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Builds a bash script. Every string put into it stays one word; a list of scripts becomes lines. */
export function sh(pieces: TemplateStringsArray, ...parts: Part[]): Script {
  return new Script(pieces.reduce((text, piece, index) => text + render(parts[index - 1]) + piece));
}

/**
 * Replaces a file in one step. `printf` is built into bash, so the content is in no argument list, and kubelet ignores
 * the dot file that a manifest starts as.
 */
export function putFile(path: string, content: string, mode = "644"): Script {
  const folder = path.slice(0, path.lastIndexOf("/"));
  const draft = `${folder}/.keelyard-draft`;
  return sh`mkdir -p ${folder}; (umask 077; printf %s ${content} >${draft}); chmod ${mode} ${draft}; mv ${draft} ${path}`;
}

/** Runs a command until it succeeds. Once the time is up it runs `explain`, which prints the cause, and fails. */
export function retryFor(milliseconds: number, command: Script, explain = sh`true`): Script {
  return sh`deadline=$((SECONDS + ${Math.ceil(milliseconds / 1000)}))
    until ${command}; do [ $SECONDS -lt $deadline ] || { (set +e; ${explain}) >&2; exit 1; }; sleep 2; done`;
}
