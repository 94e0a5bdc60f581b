# shellcheck shell=bash
# A folder of src/pg includes only those that come before it in src/pg/LAYERS.
layers() {
  local folder
  for folder in src/pg/*/; do
    grep -qx "$(basename "$folder")" src/pg/LAYERS || die "$folder is not in src/pg/LAYERS"
  done
  awk -F '[/"<>]' '
    FILENAME == "src/pg/LAYERS" { level[$0] = FNR; next }
    /^ *# *include *"[.][.]/ { complain("name a header by its path from src") }
    /^ *# *include *["<]pg\// {
      split(FILENAME, path)
      if (path[2] != "pg") complain("only src/pg may include src/pg")
      else if (level[$3] > level[path[3]]) complain($3 " is above " path[3] " in src/pg/LAYERS")
    }
    function complain(why) { print FILENAME ":" FNR ": " why; failed = 1 }
    END { exit failed }' src/pg/LAYERS src/*/*.{h,cpp} src/pg/*/*.{h,cpp}
}

lint '^src/.*\.(cpp|h)$|^src/pg/LAYERS$' layers
