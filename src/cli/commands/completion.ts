import { keelyardError } from "../../diagnostics/failure.ts";
import { hintAmong } from "../../spec/names.ts";
import { defineCommand } from "../command.ts";

/** What `keelyard __complete WORDS...` prints, alone, where the shell is to offer its own files. */
export const filesDirective = ":files";

// Bash cuts a word at "=", so the pieces are joined again, and an offer loses what stands before the cut.
const bash = `_keelyard() {
  local words=() word offer last
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD}"; do
    last=$((\${#words[@]} - 1))
    if [[ $last -ge 0 && ($word == = || \${words[last]} == --*=) ]]; then words[last]+=$word; else words+=("$word"); fi
  done
  COMPREPLY=()
  while IFS=$'\\t' read -r offer _; do
    if [[ $offer == ${filesDirective} ]]; then compopt -o default 2>/dev/null; else COMPREPLY+=("\${offer#--*=}"); fi
  done < <(keelyard __complete "\${words[@]}" 2>/dev/null)
}
complete -F _keelyard keelyard`;

const zsh = `#compdef keelyard
_keelyard() {
  local -a offers
  offers=(\${(f)"$(keelyard __complete "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $offers[1] == ${filesDirective} ]]; then
    compset -P '--*='
    _files
  else
    offers=("\${(@)offers/$'\\t'/:}")
    _describe keelyard offers
  fi
}
if [[ $funcstack[1] == _keelyard ]]; then _keelyard "$@"; else compdef _keelyard keelyard; fi`;

const fish = `function __keelyard_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct)
    set -l offers (keelyard __complete $words "$current" 2>/dev/null)
    if test "$offers[1]" = ${filesDirective}
        __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$current")
    else if set -q offers[1]
        printf '%s\\n' $offers
    end
end
complete -c keelyard -f -a '(__keelyard_complete)'`;

/** Each only passes the words to Keelyard, so that a script never goes stale. */
const scripts: ReadonlyMap<string, string> = new Map(Object.entries({ bash, zsh, fish }));

const shells = [...scripts.keys()];

export const completion = defineCommand({
  name: "completion",
  summary: "print a shell's completion script",
  description:
    "Prints the script that completes commands, flags and templates, and the environments and clusters of your fleet file.",
  arguments: [{ syntax: "<SHELL>", about: "bash, zsh or fish", complete: shells }],
  flags: [],
  examples: [
    ['eval "$(keelyard completion bash)"', "in ~/.bashrc"],
    ['eval "$(keelyard completion zsh)"', "in ~/.zshrc, after compinit"],
    ["keelyard completion fish | source", "in ~/.config/fish/config.fish"],
  ],
  async run(_flags, _terminal, [shell = ""]) {
    const script = scripts.get(shell);
    if (script) return { ok: true, diagnostics: [], script };
    throw keelyardError("usage", `there is no completion for ${shell}`, { hint: hintAmong(shell, shells) });
  },
  show: ({ script }) => [script],
});
