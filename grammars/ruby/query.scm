(class name: [(constant) @name (scope_resolution scope: (_)? @owner name: (_) @name)])
  @definition.class
(module name: [(constant) @name (scope_resolution scope: (_)? @owner name: (_) @name)])
  @definition.mixin
(assignment left: (constant) @name right: (_) @value) @definition.constant
(assignment left: (left_assignment_list (constant) @name)) @definition.constant

; A method is called by its bare name, so each is read as a getter.
[(method name: [(identifier) @name @getter (constant) @name @getter (operator) @name
                (setter name: (_) @name @getter)])
 (singleton_method name: [(identifier) @name @getter (constant) @name @getter (operator) @name
                          (setter name: (_) @name @getter)])] @definition.function
(alias name: (identifier) @name) @definition.function
((call !receiver method: (identifier) @_macro arguments: (_ (simple_symbol) @name))
  @definition.field (#any-of? @_macro "attr_reader" "attr_writer" "attr_accessor"))
((call !receiver method: (identifier) @_macro arguments: (_ . (simple_symbol) @name))
  @definition.method (#any-of? @_macro "alias_method" "define_method"))
[(assignment left: [(instance_variable) (class_variable)] @name right: (_) @value)
 (operator_assignment left: [(instance_variable) (class_variable)] @name right: (_) @value)]
  @attribute

(superclass (_) @base)
((call !receiver method: (identifier) @_macro
   arguments: (_ [(constant) (scope_resolution)] @base))
  (#any-of? @_macro "include" "extend" "prepend"))

[(method) (singleton_method) (lambda)] @scope.function
[(block) (do_block)] @scope
; A block with methods in it is the body of a class, as in `class_methods do`.
(do_block body: (body_statement (method)) @scope.members)
(return (argument_list . (_) @return .))
[(method body: (_) @return) (singleton_method body: (_) @return)]

[(method_parameters [(identifier) (destructured_parameter)] @local)
 (block_parameters [(identifier) (destructured_parameter)] @local)
 (lambda_parameters [(identifier) (destructured_parameter)] @local)]
[(optional_parameter name: (_) @local) (keyword_parameter name: (_) @local)
 (splat_parameter name: (_) @local) (hash_splat_parameter name: (_) @local)
 (block_parameter name: (_) @local)]
[(assignment left: (identifier) @local right: (_) @value)
 (operator_assignment left: (identifier) @local right: (_) @value)]
[(left_assignment_list (identifier) @local) (destructured_left_assignment (identifier) @local)
 (rest_assignment (identifier) @local) (exception_variable (identifier) @local)]
(for pattern: (identifier) @local value: (in (_) @elements))
[(in_clause pattern: (identifier) @local) (array_pattern (identifier) @local)
 (as_pattern name: (_) @local) (keyword_pattern value: (identifier) @local)
 (keyword_pattern key: (hash_key_symbol) @local !value)]

((call !receiver method: (identifier) @_loader) @directive
  (#any-of? @_loader "require" "require_relative" "autoload"))
[(instance_variable) (class_variable) (simple_symbol) (bare_symbol)] @directive
(pair key: (hash_key_symbol) @directive !value)
(pair key: (hash_key_symbol) @ignore value: (_))
(keyword_pattern key: (_) @ignore value: (_))
