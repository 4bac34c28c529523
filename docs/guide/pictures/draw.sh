#!/usr/bin/env bash
# Draws the pictures of the README and the guide again, except notebook.png:
#
#   xvfb-run -s '-screen 0 2560x1600x24' docs/guide/pictures/draw.sh [FOLDER]
#
# It needs whyoom with its window, ImageMagick, pngquant, xdotool and the Cantarell font.
# $WHYOOM_TORCH_PYTHON and $WHYOOM_STANDIN name PyTorch and the stand-in, as they do for the tests.
# Recordings that are in FOLDER already are used again.
set -euo pipefail

PICTURES=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# record NAME ARG...: runs Python on the guide's four cards of 16 GiB, into NAME/.
record() {
  [[ ! -d $1 ]] || return 0
  # Most of these jobs are meant to fail.
  LD_PRELOAD=$WHYOOM_STANDIN STANDIN_DEVICES=4 STANDIN_CAPACITY_MIB=16384 \
    whyoom run -o "$1" -- "$WHYOOM_TORCH_PYTHON" "${@:2}" >"$1.log" 2>&1 || true
}

record_examples() {
  cp "$PICTURES"/../examples/*.py .
  record full monitor.py
  record oom validate.py
  record leak monitor.py --steps 12
  record big train.py --batch-size 48
  record gaps lengths.py
  record main train.py --save model.pt
  record change monitor.py --steps 6
  record ranks -m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 4 \
    resume.py
}

# plot HEIGHT ARG...: exports into picture.png.
plot() {
  whyoom export -o picture.png --scale 2 --size "900x$1" "${@:2}"
}

# photograph WIDTH HEIGHT ACTIONS FILE...: puts the window into picture.png after xdotool's ACTIONS.
photograph() {
  local actions pid window
  read -ra actions <<<"$3"
  gsettings set io.github.whyoom.Whyoom window-width "$1"
  gsettings set io.github.whyoom.Whyoom window-height "$2"
  GDK_SCALE=2 whyoom-gtk "${@:4}" &
  pid=$!
  window=$(xdotool search --sync --onlyvisible --pid "$pid" | tail -n 1)
  xdotool windowfocus --sync "$window" sleep 5 "${actions[@]}" mousemove 2559 1599 sleep 5
  import -window "$window" picture.png
  kill "$pid"
  wait "$pid" || true
}

# save NAME OPTION...: applies ImageMagick's options to picture.png, and makes it small.
save() {
  mogrify "${@:2}" +repage picture.png
  pngquant --strip --nofs --force --output "$PICTURES/$1.png" 128 picture.png
}

# The window shows a recording's folder, which is then "~/NAME".
use_folder_as_home() {
  export HOME=$PWD XDG_CONFIG_HOME=$PWD/.config GSETTINGS_BACKEND=keyfile
  export GSK_RENDERER=cairo GTK_A11Y=none
  mkdir -p .config/gtk-4.0
  printf '[Settings]\ngtk-font-name=Cantarell 11\n' >.config/gtk-4.0/settings.ini
}

draw_windows() {
  local frame=(+repage -bordercolor '#d0d0d0' -border 2)
  photograph 1000 640 "" full/*.whyoom
  save ../../screenshot -crop 1980x1134+10+10 "${frame[@]}"
  local checkpointing="mousemove 2197 884 click 1"
  photograph 1150 720 "key alt+2 sleep 2 key w sleep 5 $checkpointing" big/*.whyoom
  save make-it-fit -crop 2280x1086+10+104 "${frame[@]}"
  local other_tab="mousemove 190 323 click 1 sleep 2 key Down sleep 1 key Return"
  cp main/*.whyoom main.whyoom
  cp change/*.whyoom change.whyoom
  photograph 1100 640 "key alt+6 sleep 2 $other_tab" main.whyoom change.whyoom
  save ci -crop 2180x738+10+282 "${frame[@]}"
}

# Each loses the title, which has a process id, and the rows under the steps.
draw_plots() {
  local margin=(+repage -extent 1800x726)
  plot 440 oom/*.whyoom --color holder --stack groups
  save first-oom -crop 1800x706+0+80 "${margin[@]}"
  plot 440 leak/*.whyoom --color holder --stack groups
  save find-a-leak -crop 1800x706+0+80 "${margin[@]}"
  plot 520 gaps/*.whyoom --view segments --color role
  save fragmentation -chop 0x80+0+0 -chop 0x60+0+100
  plot 480 ranks
  save many-gpus -chop 0x250+0+0
}

# bracket X TOP BOTTOM LABEL: prints the drawing commands for a labelled span.
bracket() {
  local middle=$((($2 + $3) / 2))
  echo "stroke '#241f31' fill none polyline $(($1 - 10)),$2 $1,$2 $1,$3 $(($1 - 10)),$3"
  echo "stroke none fill '#241f31' text $(($1 + 14)),$((middle + 10)) '$4'"
}

draw_glossary() {
  local labels
  labels=$(
    bracket 1310 292 304 "Outside PyTorch"
    bracket 1310 310 510 "Free"
    bracket 1310 516 648 "Cache"
    bracket 1310 654 858 "Allocated"
    bracket 1480 516 858 "Reserved"
    bracket 1650 310 858 "Available"
  )
  whyoom export main/*.whyoom -o picture.png --scale 2 --size 660x520 --color role --stack groups \
    --range 2600:5120
  save glossary -extent 1820x984 -font Cantarell-Regular -pointsize 28 -strokewidth 2 \
    -draw "$labels" -chop 0x80+0+0 -extent 1820x924
}

main() {
  local folder=${1:-$(mktemp -d)}
  cd "$folder"
  record_examples
  use_folder_as_home
  draw_windows
  draw_plots
  draw_glossary
}

main "$@"
