[(class_declaration name: (_) @name) (record_declaration name: (_) @name)] @definition.class
[(interface_declaration name: (_) @name) (annotation_type_declaration name: (_) @name)]
  @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_constant name: (_) @name) @definition.variant
[(method_declaration type: (_) @type name: (_) @name)
 (annotation_type_element_declaration type: (_) @type name: (_) @name)
 (constructor_declaration name: (_) @name)] @definition.method
[(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @name))
 (constant_declaration type: (_) @type declarator: (variable_declarator name: (_) @name))]
  @definition.field
; A record's component is read through a method.
(record_declaration parameters: (formal_parameters
  (formal_parameter type: (_) @type name: (_) @name) @definition.method))

(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
(type_parameter (type_identifier) @parameter)
(type_parameter (type_identifier) @bounded (type_bound) @bound)

[(method_declaration) (constructor_declaration) (lambda_expression)] @scope.function
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement)]
  @scope
(object_creation_expression (class_body) @scope)

(formal_parameter type: (_) @type name: (_) @local)
(local_variable_declaration
  type: (_) @type declarator: (variable_declarator name: (_) @local value: (_)? @value))
(enhanced_for_statement type: (_) @type name: (_) @local value: (_) @elements)
(resource type: (_) @type name: (_) @local value: (_) @value)
(catch_formal_parameter (catch_type) @type name: (_) @local)
(instanceof_expression right: (_) @type name: (_) @local)
[(type_pattern (_) @type . (identifier) @local)
 (record_pattern_component (_) @type . (identifier) @local)]
(spread_parameter (variable_declarator name: (_) @local))
(lambda_expression parameters: [(identifier) (inferred_parameters)] @local)

[(package_declaration) (import_declaration)] @directive
