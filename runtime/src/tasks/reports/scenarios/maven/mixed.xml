<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="com.example.CalcTest" time="0.148" tests="5" errors="1" skipped="1" failures="1">
  <properties/>
  <testcase name="parses" classname="com.example.CalcTest" time="0.017">
    <error message="not a number: 4x" type="java.lang.IllegalArgumentException">java.lang.IllegalArgumentException: not a number: 4x
	at com.example.CalcTest.parses(CalcTest.java:24)
</error>
  </testcase>
  <testcase name="rounds" classname="com.example.CalcTest" time="0">
    <skipped message="not written yet"/>
  </testcase>
  <testcase name="adds" classname="com.example.CalcTest" time="0"/>
  <testcase name="subtracts" classname="com.example.CalcTest" time="0"/>
  <testcase name="divides" classname="com.example.CalcTest" time="0">
    <failure message="expected:&lt;2&gt; but was:&lt;18&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<2> but was:<18>
	at com.example.CalcTest.divides(CalcTest.java:19)
]]></failure>
  </testcase>
</testsuite>