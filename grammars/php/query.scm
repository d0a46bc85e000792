(function_definition name: (_) @name return_type: (_)? @type) @definition.function
(method_declaration name: (_) @name return_type: (_)? @type) @definition.method
(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(trait_declaration name: (_) @name) @definition.trait
(enum_declaration name: (_) @name) @definition.enum
(enum_case name: (_) @name) @definition.variant
(const_declaration (const_element . (name) @name)) @definition.constant
((function_call_expression
  function: (name) @_callee arguments: (_ . (argument (_ . (string_content) @name .))))
  @definition.constant (#eq? @_callee "define"))
(property_declaration type: (_)? @type (property_element name: (_) @name)) @definition.field
(property_promotion_parameter type: (_)? @type name: (variable_name) @name) @attribute
(assignment_expression
  left: (member_access_expression object: (_) @_object name: (name) @name)
  right: (_) @value
  (#eq? @_object "$this")) @attribute

(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base)

[(function_definition) (method_declaration) (anonymous_function) (arrow_function)]
  @scope.function
(anonymous_class) @scope
(return_statement (_) @return)

[(simple_parameter type: (_)? @type name: (_) @local)
 (property_promotion_parameter type: (_)? @type name: (variable_name) @local)]
(assignment_expression left: (variable_name) @local right: (_) @value)
(foreach_statement (_) . [(variable_name) (pair)] @local)
(catch_clause type: (_) @type name: (_) @local)
(assignment_expression left: (_) @assigned)
(binary_expression left: (_) @subject "instanceof" right: (_) @type) @test

[(namespace_definition name: (_) @directive) (namespace_use_declaration) @directive]
[(argument name: (_) @ignore) (qualified_name (namespace_name) @ignore)]
