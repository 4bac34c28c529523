# shellcheck shell=bash
# Bash completion for whyoom and whyoom-gtk. It also works without the bash-completion package.

# _whyoom_options COMMAND: its options. One that takes a value ends in "=".
_whyoom_options() {
  local sites='--device= --user-path= --library-path='
  local recording='-o= --output= --max-size= --cpu --operators --no-source --no-holders'
  case $1 in
    explain) echo "--json --markdown --verbose --source-path= --fail-on= --max-peak= --capacity= $sites" ;;
    holders) echo "--json --timeout= $sites" ;;
    summary | jobs) echo "--json" ;;
    top) echo "--by= --unfold --at= --all --json --csv $sites" ;;
    blocks) echo "--at= --all --json --csv $sites" ;;
    diff) echo "--by= --unfold --at= --from= --to= --all --json $sites" ;;
    whatif)
      echo "--batch= --length= --also= --checkpoint= --optimizer= --precision= --attention="
      echo "--loss-chunks= --no-grad --shard= --drop= --conf= --capacity= --device= --json"
      ;;
    fit) echo "--capacity= --from= --max= --multiple-of= --steps= --timeout= --json" ;;
    export)
      echo "-o= --output= --format= --redact --view= --at= --range= --axis= --detail= --color="
      echo "--stack= --highlight= --fold-older --no-source --hide-freed"
      echo "--pools --theme= --size= --scale= $sites"
      ;;
    run) echo "$recording --start-step= --stop-step= --view" ;;
    attach) echo "$recording --no-window --timeout=" ;;
    detach) echo "--timeout=" ;;
    doctor) echo "--json --timeout=" ;;
    watch) echo "-n= --interval= --once $sites" ;;
    segments | memory | compare) echo "-o= --output=" ;;
    trace_plot) echo "-o= --output= -d= --device= -s --segments -f --filter_freed" ;;
    segment_plot) echo "-o= --output= -d= --device=" ;;
    stats | trace | serve) ;;
    *) echo "--version" ;;
  esac
  echo "-h --help"
}

# _whyoom_values COMMAND OPTION: the words among the option's values.
_whyoom_values() {
  case $2 in
    --at) [[ $1 == diff ]] && echo "peak end step:" || echo "peak oom end step:" ;;
    --attention) echo "sdpa" ;;
    --axis) echo "events time" ;;
    --by) echo "site module operator role phase shape dtype stream pool label holder" ;;
    --color)
      echo "line module role phase shape dtype operator label holder"
      echo "allocation stream pool category"
      ;;
    --detail) echo "all" ;;
    --device | -d) [[ $1 == whatif ]] || echo "pinned cpu" ;;
    --fail-on) echo "oom leak oom,leak" ;;
    --format) echo "png svg html pickle" ;;
    --from | --to) [[ $1 != diff ]] || echo "peak oom end step:" ;;
    --optimizer) echo "sgd adafactor 8bit no-foreach" ;;
    --precision) echo "bf16 autocast" ;;
    --stack) echo "groups single" ;;
    --theme) echo "light dark" ;;
    --view) echo "trace segments cache flame" ;;
  esac
}

# _whyoom_offer COMPGEN_ARGUMENT...
_whyoom_offer() {
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

# Snapshots are recognised by content, so no file name is ruled out.
_whyoom_offer_files() {
  compopt -o filenames
  _whyoom_offer -f -- "$1"
}

# _whyoom_pids PROGRAM: those of the user's PyTorch jobs.
_whyoom_pids() {
  "$1" jobs 2>/dev/null | sed -n 's/^ *\([0-9][0-9]*\) .*/\1/p'
}

# _whyoom_offer_value COMMAND OPTION WORD
_whyoom_offer_value() {
  case $2 in
    -o | --output | --user-path | --library-path) _whyoom_offer_files "$3" ;;
    *) _whyoom_offer -W "$(_whyoom_values "$1" "$2")" -- "$3" ;;
  esac
  [[ ${COMPREPLY[*]} != step: ]] || compopt -o nospace
}

_whyoom() {
  local program=${1##*/} word=$2 previous=$3 command='' options
  local commands='explain holders summary top blocks diff whatif export'
  commands+=' fit run jobs attach detach watch doctor serve'
  local aliases='stats trace segments memory compare trace_plot segment_plot'
  COMPREPLY=()

  if [[ $program != whyoom-gtk ]] && ((COMP_CWORD > 1)); then
    command=${COMP_WORDS[1]}
  fi
  options=$(_whyoom_options "$command")
  # Bash splits --option=value into three words.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

  if [[ " $options" == *[[:space:]]"$previous="* ]]; then
    _whyoom_offer_value "$command" "$previous" "$word"
  elif [[ $word == -* ]]; then
    _whyoom_offer -W "${options//=/}" -- "$word"
  elif [[ $word == : || $previous == : || $command == jobs ]]; then
    # A host, or what follows one, is not on this machine.
    return
  elif [[ $command == attach || $command == detach ]]; then
    _whyoom_offer -W "$(_whyoom_pids "$1")" -- "$word"
  else
    if [[ $program != whyoom-gtk ]] && ((COMP_CWORD == 1)); then
      _whyoom_offer -W "$commands $aliases" -- "$word"
    elif [[ $command == holders ]]; then
      _whyoom_offer -W "$(_whyoom_pids "$1")" -- "$word"
    fi
    _whyoom_offer_files "$word"
  fi
}

complete -F _whyoom whyoom whyoom-gtk
