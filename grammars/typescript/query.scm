[(function_declaration name: (_) @name return_type: (_)? @type)
 (generator_function_declaration name: (_) @name return_type: (_)? @type)] @definition.function
(function_signature name: (_) @name return_type: (_)? @type) @declaration.function
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function return_type: (_)? @type)
          (function_expression return_type: (_)? @type)
          (generator_function)]) @definition.function
(variable_declarator name: (identifier) @name type: (_)? @type value: (_)? @value)
  @definition.variable
(lexical_declaration
  "const"
  (variable_declarator name: (identifier) @name type: (_)? @type value: (_)? @value)
    @definition.constant)

(export_statement
  (lexical_declaration
    (variable_declarator
      name: [(object_pattern
               [(shorthand_property_identifier_pattern) @name
                (object_assignment_pattern left: (shorthand_property_identifier_pattern) @name)
                (pair_pattern value: (identifier) @name)
                (rest_pattern (identifier) @name)])
             (array_pattern [(identifier) @name (_ . (identifier) @name)])])
      @definition.constant))

(assignment_expression right: (class name: (_) @name) @definition.class)
[(class_declaration name: (_) @name) (abstract_class_declaration name: (_) @name)
 (variable_declarator name: (identifier) @name value: (class))] @definition.class
(interface_declaration name: (_) @name body: (_) @type) @definition.interface
(type_alias_declaration name: (_) @name value: (_) @type) @definition.type
(enum_declaration name: (_) @name) @definition.enum
(enum_body [(property_identifier) @name @definition.variant
            (enum_assignment name: (property_identifier) @name) @definition.variant])
(internal_module name: (identifier) @name) @definition.module

(method_definition
  name: [(property_identifier) (private_property_identifier)] @name
  return_type: (_)? @type) @definition.method
(method_definition ["get" "set"] name: (_) @getter)
(pair
  key: (property_identifier) @name
  value: [(arrow_function return_type: (_)? @type) (function_expression return_type: (_)? @type)])
  @definition.method
[(method_signature name: (property_identifier) @name return_type: (_)? @type)
 (abstract_method_signature name: (property_identifier) @name return_type: (_)? @type)]
  @declaration.method
(public_field_definition
  name: [(property_identifier) (private_property_identifier)] @name
  value: (arrow_function return_type: (_)? @type)) @definition.method
(public_field_definition
  name: [(property_identifier) (private_property_identifier)] @name
  type: (_)? @type
  value: (_)? @value) @definition.field
(property_signature name: (property_identifier) @name type: (_)? @type) @definition.field
(required_parameter
  [(accessibility_modifier) "readonly"] pattern: (identifier) @name type: (_)? @type) @attribute
(assignment_expression
  left: (member_expression object: (this) property: (_) @name) right: (_) @value) @attribute

; `Type.prototype.name = function`, `object.name = function`, and the same on `exports`.
((assignment_expression
  left: (member_expression object: [(identifier) (member_expression)] @owner property: (_) @name)
  right: [(arrow_function) (function_expression)]) @definition.method
  (#match? @owner "^[\\w$]+(\\.prototype)?$")
  (#not-any-of? @owner "exports" "module"))
((assignment_expression
  left: (member_expression object: (_) @_object property: (_) @name)
  right: [(arrow_function) (function_expression)]) @definition.function
  (#any-of? @_object "exports" "module.exports"))
(assignment_expression left: (_) @_target right: (function_expression name: (_) @name)
  @definition.function (#eq? @_target "module.exports"))

(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
(type_parameter name: (_) @parameter)
(type_parameter name: (_) @bounded constraint: (_) @bound)

[(function_declaration) (generator_function_declaration) (function_expression) (generator_function)
 (arrow_function) (method_definition) (function_signature) (method_signature) (function_type)
 (abstract_method_signature) (call_signature) (construct_signature) (constructor_type)]
  @scope.function
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (index_signature) (arguments)]
  @scope
[(ambient_declaration (statement_block) @scope.members) (module body: (_) @scope.members)]
(return_statement (_) @return)
(yield_expression) @return

[(required_parameter pattern: (_) @local type: (_)? @type value: (_)? @value)
 (optional_parameter pattern: (_) @local type: (_)? @type)]
(arrow_function parameter: (identifier) @local)
(variable_declarator
  name: [(object_pattern) (array_pattern)] @local type: (_)? @type value: (_)? @value)
(for_in_statement ["const" "let" "var"] left: (_) @local "of" right: (_) @elements)
(for_in_statement ["const" "let" "var"] left: (_) @local "in")
(catch_clause parameter: (_) @local)
(index_signature name: (_) @local)
(assignment_expression left: (_) @assigned)
(binary_expression left: (_) @subject "instanceof" right: (_) @type) @test

(import_statement) @directive
(export_statement source: (_)) @directive
(export_statement (export_clause) !source) @directive
(export_statement "default" @directive)
((variable_declarator value: (call_expression function: (identifier) @_callee)) @directive
  (#eq? @_callee "require"))
((assignment_expression left: (_) @_target) @directive (#eq? @_target "module.exports"))
[(function_expression name: (_) @ignore) (generator_function name: (_) @ignore)]
