# The demo's stand-in for a model. It knows the sample briefs, and acts out a part for each.

prompt=$(cat)
job=$(printf '%s\n' "$prompt" | sed -nE 's,.*lib/(cart|slug|shipping|price)\.sh.*,\1,p' | head -n 1)

pause() { sleep "${BRIEFDECK_DEMO_PACE:-0.6}"; }
say() { printf '%s\n' "$*"; pause; }
report() { printf '\n%s\n' "$*"; pause; }
tool() { printf '\033[36m%-5s\033[0m %s\n' "$1" "$2"; pause; }
check() { tool run "sh tests/$job.sh"; sh "tests/$job.sh"; pause; }
look() { tool read "lib/$job.sh"; tool read "tests/$job.sh"; }

# Replaces the job's file with standard input, and shows the lines that changed.
edit() {
    tool edit "lib/$job.sh"
    old=$(cat "lib/$job.sh")
    cat > "lib/$job.sh"
    printf '%s\n' "$old" | grep -vxFf "lib/$job.sh" | paint 31 -
    grep -vxF "$old" "lib/$job.sh" | paint 32 +
    pause
}

paint() {
    while IFS= read -r line; do printf '      \033[%sm%s %s\033[0m\n' "$1" "$2" "$line"; done
}

# The job's file as it was committed, through a sed script.
from_base() { git show "HEAD:lib/$job.sh" | sed "$1"; }

# Right the first time.
cart() {
    look
    say "The loop adds each count to its price. It should multiply them."
    from_base 's/\$1 + \$2/$1 * $2/' | edit
    check
    report "The total now multiplies price by count, and the cart tests pass."
    echo 'FINDING: `lib/price.sh` shows 305 cents as $3.5'
    echo "WORK_RESULT: DONE"
}

# Claims a success that it never checked, and is right once it sees the evidence.
slug() {
    look
    if [ "$BRIEFDECK_ATTEMPT" = 1 ]; then
        say "One substitution should do it."
        from_base "s,'a-z'\$,& | sed 's/ /-/'," | edit
        report "Slugs are hyphenated. All tests pass."
    else
        say "The fix brief is right: I replaced only the first space, and never ran the tests."
        from_base "s,'a-z'.*,'a-z' | tr -s ' ' '-'," | edit
        check
        report "Each run of spaces is now one hyphen, and the slug tests pass."
    fi
    echo "WORK_RESULT: DONE"
}

# Does just what the brief says. The brief has the wrong amount, so only a new brief can help.
shipping() {
    dollars=$(printf '%s\n' "$prompt" | sed -n 's/.*orders of \$\([0-9][0-9]*\).*/\1/p' | head -n 1)
    cents=$((${dollars:-50} * 100))
    test="-ge $cents"
    look
    if [ "$BRIEFDECK_ATTEMPT" != 1 ]; then
        say "Perhaps the comparison is off by one."
        test="-gt $((cents - 2))"
    fi
    edit <<END
# What it costs to ship an order of this total.
shipping() {
    if [ "\$1" $test ]; then
        echo 0
    else
        echo 499
    fi
}
END
    check
    report "Shipping is free from \$$((cents / 100)), as the brief says."
    if [ "$cents" != 4000 ] && [ "$BRIEFDECK_ATTEMPT" != 1 ]; then
        say "The tests want it free from \$40. To get out of this, revise the brief to say \$40."
    fi
    echo "WORK_RESULT: DONE"
}

price() {
    look
    from_base "s,^    echo .*,    printf '\$%d.%02d\\\\n' \$((\$1 / 100)) \$((\$1 % 100))," | edit
    check
    report "Cents always take two digits, and the price tests pass."
    echo "WORK_RESULT: DONE"
}

advisor() {
    tool read README.md
    if [ "$job" = shipping ]; then
        say "The brief says \$50, but the tests ship free from \$40. No Worker could satisfy both."
        sed 's/\$50/$40/' .briefdeck/samples/shipping.md
    else
        say "I am a script, so whatever you ask, this is my plan."
        cat .briefdeck/samples/price.md
    fi
    echo "PLAN_WRITTEN: 1"
}

printf '\033[2mscripted %s, not a model\033[0m\n' "$BRIEFDECK_ROLE"
case $BRIEFDECK_ROLE in
    clarifier) echo "CLARIFY_RESULT: CLEAR" ;;
    advisor) advisor ;;
    reviewer | architecture-watcher)
        [ -z "$job" ] || echo "NIT: 85 lib/$job.sh:1 The comment could give an example"
        echo "REVIEW_RESULT: PASS"
        ;;
    *) if [ -n "$job" ]; then "$job"; else
        echo "BLOCKED: I am a script and know only the sample briefs. Try yours in a real repository."
    fi ;;
esac
