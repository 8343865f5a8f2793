[(line_comment) (block_comment)] @comment
[(string_literal) (character_literal)] @string
[(decimal_integer_literal) (hex_integer_literal) (decimal_floating_point_literal)] @number

(method_declaration name: (_) @name) @function
(_ parameters: (_) body: (block) @implementation)

((method_declaration (modifiers) @_modifiers name: (_) @name body: (_)) @test
  (#match? @_modifiers "(?m-u)^[^/]*@([\\w.]+\\.)?((Parameterized|Repeated)?Test|TestFactory)\\b"))
; JUnit 3 goes by the name.
((method_declaration type: (void_type) name: (_) @name parameters: (_) @_parameters body: (_)) @test
  (#match? @name "^test")
  (#eq? @_parameters "()"))

(assert_statement) @assertion
((method_invocation) @assertion (#match? @assertion "(?-u)^[\\w.]*[aA]ssert[\\w.]*\\("))

(if_statement condition: (_) @condition)
(binary_expression left: (_) @compared operator: ["==" "!="] right: (_) @compared)
(switch_label (_) @compared)
((method_invocation object: (_) @compared name: (_) @_method arguments: (argument_list (_) @compared))
  (#any-of? @_method "equals" "contains" "startsWith"))

((method_invocation object: (_) @_class arguments: (_) @pairs) (#eq? @_class "Map"))
(return_statement (_) @result)
(switch_rule (expression_statement) @result)
(variable_declarator value: (_) @result)
(assignment_expression right: (_) @result)
(ternary_expression consequence: (_) @result alternative: (_) @result)
(argument_list (_) . (_) @result)
((method_invocation name: (_) @_method arguments: (_) @result) (#any-of? @_method "print" "println"))

((_ body: (_) @guarded (catch_clause body: (_) @reaction)) (#set! rethrow "{ throw new AssertionError(); }"))
