(class_declaration (modifiers (class_modifier "enum")) name: (_) @name) @definition.enum
(class_declaration "interface" name: (_) @name) @definition.interface
[(class_declaration "class" name: (_) @name) (object_declaration name: (_) @name)]
  @definition.class
(enum_entry (identifier) @name) @definition.variant
(type_alias type: (identifier) @name [(user_type) (nullable_type) (function_type)] @type)
  @definition.type

(function_declaration
  [(user_type) (nullable_type)]? @owner
  name: (_) @name
  [(user_type) (nullable_type) (function_type)]? @type) @definition.function
(property_declaration
  [(user_type) (nullable_type)]? @owner
  (variable_declaration (identifier) @name [(user_type) (nullable_type) (function_type)]? @type)
  ("=" . (_) @value)?) @definition.variable
(property_declaration
  (modifiers (property_modifier "const"))
  (variable_declaration (identifier) @name (user_type)? @type)
  "=" . (_) @value) @definition.constant
(class_parameter ["val" "var"] . (identifier) @name . (_) @type) @definition.field

(class_declaration (delegation_specifiers (delegation_specifier) @base))
(object_declaration (delegation_specifiers (delegation_specifier) @base))
(type_parameter (identifier) @parameter)
(type_parameter (identifier) @bounded (_) @bound)

[(function_declaration) (secondary_constructor) (anonymous_function) (getter) (setter)]
  @scope.function
[(block) (lambda_literal) (for_statement) (when_expression) (catch_block) (function_type)] @scope
(object_literal (class_body) @scope)
; The parameters of a primary constructor are visible in all of the class.
(class_declaration (primary_constructor)) @scope.members
[(function_body "=" (_) @return) (return_expression !label (_) @return)]

[(parameter . (identifier) @local . (_) @type) (catch_block (identifier) @local . (_) @type)
 (class_parameter (identifier) @local . [(user_type) (nullable_type) (function_type)] @type)]
(setter (identifier) @local)
(for_statement (variable_declaration (identifier) @local) "in" . (_) @elements)
(when_subject (variable_declaration (identifier) @local) . (_) @value)
[(lambda_parameters (variable_declaration (identifier) @local (_)? @type))
 (multi_variable_declaration (variable_declaration (identifier) @local (_)? @type))]
(assignment left: (_) @assigned)
(is_expression left: (_) @subject "is" right: (_) @type) @test

(value_argument . (identifier) @key . "=")
[(package_header) (import) (lambda_literal)] @directive
(user_type (identifier) @directive . ".")
((string_content) @directive (#eq? @directive "$"))
[(this_expression (identifier) @ignore) (return_expression label: (_) @ignore)
 (companion_object name: (_) @ignore)]
