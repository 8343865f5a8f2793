. tests/expect.sh
. lib/cart.sh

expect "an empty cart" 0 "$(total)"
expect "two of one thing" 500 "$(total 250 2)"
expect "a mixed cart" 6497 "$(total 250 2 1999 3)"
exit "$failed"
