# shellcheck shell=bash
# A folder of src includes only those that come before it in src/LAYERS.
layers() {
  # shellcheck disable=SC2016 # the program is awk's
  find src -name '*.h' -o -name '*.cpp' | sort | xargs awk -F '["<>]' '
    FILENAME == "src/LAYERS" { level[$0] = FNR; next }
    FNR == 1 { own = layer(substr(FILENAME, 5)); if (!own) complain("its folder is not in src/LAYERS") }
    /^ *# *include *"[.][.]/ { complain("name a header by its path from src") }
    /^ *# *include *"/ {
      used = layer($2)
      if (used && level[used] > level[own]) complain(used " is above " own " in src/LAYERS")
      if (!used && own == "core") complain("src/core has no header of PostgreSQL")
    }
    # The server has folders named like ours, so only a file that exists is ours.
    function layer(path, line) {
      if ((getline line <("src/" path)) < 0) return ""
      close("src/" path)
      while (sub("/[^/]*$", "", path)) if (path in level) return path
      return ""
    }
    function complain(why) { print FILENAME ":" FNR ": " why; failed = 1 }
    END { exit failed }' src/LAYERS
}

lint '^src/.*\.(cpp|h)$|^src/LAYERS$' layers
