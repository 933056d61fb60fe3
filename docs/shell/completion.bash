# shellcheck shell=bash
# Bash completion for shmemcap and shmemanalyze. Commands, options and choices come from --help.

# Offers those of the words on stdin that start with PREFIX.
_shmem_offer() {
	local word
	while IFS= read -r word; do
		[[ $word == "$1"* ]] && COMPREPLY+=("$word")
	done
	return 0
}

# A line for each option of the help on stdin: its names and value, a tab, and what it does.
_shmem_options() {
	awk '/^(  |      )--?[a-z]/ { sub(/^ +/, ""); $0 = $0 "  "; sub(/  +/, "\t"); printf "\n%s", $0 }
		/^        +[^ ]/ { printf "%s ", $0 } END { print "" }' | tr -s ' '
}

# The pid and the program of each of the user's processes.
_shmem_processes() {
	find /proc -mindepth 2 -maxdepth 2 -path '/proc/[0-9]*/exe' -user "$EUID" -printf '%h/%l\n' \
		2>/dev/null | awk -F/ -v field="$1" '$NF != "" { print field == "pid" ? $3 : $NF }' |
		grep -x '[[:alnum:]._+-]*'
}

# Offers values for an option's line. With none, bash offers files.
_shmem_values() {
	local names=${1%%$'\t'*} purpose=${1#*$'\t'} current=$2
	case $names in
	*[=\ ]PID) _shmem_offer "$current" < <(_shmem_processes pid) ;;
	*[=\ ]EXE) _shmem_offer "$current" < <(_shmem_processes program) ;;
	*[=\ ]DIR) compopt +o default -o dirnames 2>/dev/null ;;
	*--preset=*)
		_shmem_offer "$current" < <("$3" run --list-presets | awk '/^[a-z]/ { print $1 }')
		;;
	*)
		# A list such as "table (the default), csv or json".
		_shmem_offer "$current" < <(sed -E 's/ *\([^)]*\)//g; s/;.*//; s/.*: //' <<<"$purpose" |
			grep -Ex ' ?([a-z-]+, )*[a-z-]+,? or [a-z-]+ ?' | grep -Eo '[a-z-]+' | grep -vx or)
		;;
	esac
}

_shmem_complete() {
	local program=${1/#\~/$HOME} current=$2 previous=$3 command=() commands=run options line i
	local ends='([=, ].*)?' takes_value='[= ][A-Z]'
	COMPREPLY=()
	if [[ $program == *shmemanalyze ]]; then
		commands=$("$program" --help | awk '!NF { on = 0 } on { print $1 } /^Commands/ { on = 1 }')
	fi
	if ((COMP_CWORD > 1)) && grep -qFx -e "${COMP_WORDS[1]}" <<<"$commands"; then
		command=("${COMP_WORDS[1]}")
	elif [[ $commands != run ]]; then
		command=("${commands%%$'\n'*}")
	fi

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if [[ ${command[*]} == run && $previous == -- ]]; then
			_shmem_offer "$current" < <(compgen -c -- "$current")
		fi
		return 0
	done

	# Bash makes three words of --name=value.
	if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
		current='' takes_value='=|[ ][A-Z]'
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]} takes_value='=|[ ][A-Z]'
	else
		takes_value="[^[]$takes_value"
	fi
	options=$("$program" "${command[@]}" --help | _shmem_options)
	if [[ $previous =~ ^--?[a-z][a-z-]*$ ]]; then
		line=$(grep -E -m 1 -e "^(-., )?$previous(\[?$ends)"$'\t' <<<"$options")
		if [[ ${line%%$'\t'*} =~ $takes_value ]]; then
			_shmem_values "$line" "$current" "$program"
			return 0
		fi
	fi

	if [[ $current == -* ]]; then
		_shmem_offer "$current" < <(cut -f 1 <<<"$options" | grep -Eo -e '--[a-z][a-z-]*'
			((COMP_CWORD == 1)) && [[ $commands != run ]] && echo --version)
		return 0
	fi
	((COMP_CWORD == 1)) && _shmem_offer "$current" <<<"$commands"
	if ((${#command[@]} == 0)); then
		_shmem_offer "$current" < <(_shmem_processes pid)
	elif ((${#COMPREPLY[@]})); then
		# Bash adds files by itself only where nothing else is offered.
		compopt -o filenames 2>/dev/null
		_shmem_offer "$current" < <(compgen -f -- "$current")
	fi
	return 0
}

complete -o default -F _shmem_complete shmemcap shmemanalyze
