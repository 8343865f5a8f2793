. tests/expect.sh
. lib/shipping.sh

expect "a small order pays" 499 "$(shipping 3999)"
expect "an order of 40 dollars is free" 0 "$(shipping 4000)"
expect "a large order is free" 0 "$(shipping 9000)"
exit "$failed"
