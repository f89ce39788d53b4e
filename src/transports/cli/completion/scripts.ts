/**
 * The scripts are fixed text, and ask the program at each Tab. Its answers come from files that anyone may have written,
 * so they are read as lines, never expanded (as `compgen -W` would), and quoted where they are inserted.
 */
export const SCRIPTS = {
  bash: `# In ~/.bashrc: source <(skillyard completion bash)
_skillyard() {
  local line="\${COMP_LINE:0:COMP_POINT}" words candidate
  IFS=$' \\t' read -a words <<< "$line"
  [[ $line == *[[:space:]] && $line != *\\\\[[:space:]] ]] && words+=('')
  # Bash replaces only what follows the last "=" or ":" of a word.
  local last="\${words[\${#words[@]}-1]}" replaced="\${2//\\\\/}"
  local kept="\${last%"$replaced"}"
  COMPREPLY=()
  # Inside an open quote, a quoted answer would mean something else.
  [[ $last == *[\\"\\']* ]] && return
  while IFS= read -r candidate; do
    printf -v candidate %q "\${candidate#"$kept"}"
    COMPREPLY+=("$candidate")
  done < <(skillyard __complete -- "\${words[@]:1}" 2>/dev/null)
}
complete -o default -F _skillyard skillyard`,

  zsh: `#compdef skillyard
# In ~/.zshrc, after compinit: source <(skillyard completion zsh)
_skillyard() {
  local -a found
  found=(\${(f)"$(skillyard __complete -- "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _skillyard ]]; then _skillyard "$@"; else compdef _skillyard skillyard; fi`,

  fish: `# In ~/.config/fish/config.fish: skillyard completion fish | source
function __skillyard_complete
    set -l words (commandline -opc)
    set -l last (commandline -ct | string unescape)
    set -l found (skillyard __complete -- $words[2..-1] "$last" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$last"
    end
end
complete -c skillyard -f -a '(__skillyard_complete)'`,
};

export type Shell = keyof typeof SCRIPTS;
