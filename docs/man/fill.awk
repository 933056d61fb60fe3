# Writes `page` from a template. The line "@HELP@ [COMMAND]" becomes that --help of `program`, and
# "@COMMANDS@" a section for each command that the help before it listed.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/['`]/, "\\(aq", text)
	sub(/^ +/, "", text)
	return "\\&" text
}

function emit(text) { print text > page }

# Starts a paragraph of this kind, unless one is open.
function enter(wanted) {
	if (kind == wanted)
		return
	if (kind == "verbatim")
		emit(".fi\n.RE")
	if (wanted == "verbatim")
		emit(".PP\n.RS 2\n.nf")
	if (wanted == "prose")
		emit(".PP")
	kind = wanted
}

# An option or a command, and after two spaces what it does.
function item(line,    gap) {
	enter("item")
	sub(/^ +/, "", line)
	gap = index(line "  ", "  ")
	emit(".TP\n\\fB" escaped(substr(line, 1, gap - 1)) "\\fR")
	if (gap < length(line))
		emit(escaped(substr(line, gap)))
}

function convert(line,    words) {
	if (line == "") {
		enter("")
		in_commands = 0
	} else if (in_commands) {
		split(line, words)
		commands[++command_count] = words[1]
		item(line)
	} else if (line ~ /^(  |      )--?[a-z]/) {
		item(line)
	} else if (kind == "item" && line ~ /^        /) {
		emit(escaped(line))
	} else {
		enter(sub(/^Usage:/, "", line) || line ~ /^ / ? "verbatim" : "prose")
		emit(escaped(line))
		in_commands = line ~ /^Commands/
	}
}

function help(name,    call, line, count) {
	call = "\"" program "\" " name " --help"
	for (; (call | getline line) > 0; count++)
		convert(line)
	convert("")
	if (close(call) || !count) {
		print call " failed" > "/dev/stderr"
		exit 1
	}
}

$1 == "@HELP@" { help($2); next }

$1 == "@COMMANDS@" {
	for (i = 1; i <= command_count; i++) {
		emit(".SS " commands[i])
		help(commands[i])
	}
	next
}

{ sub(/@VERSION@/, version); emit($0) }
