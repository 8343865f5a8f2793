. tests/expect.sh
. lib/slug.sh

expect "one word" mug "$(slug Mug)"
expect "two words" blue-mug "$(slug 'Blue Mug')"
expect "many words" big-blue-mug "$(slug 'Big  Blue Mug')"
exit "$failed"
