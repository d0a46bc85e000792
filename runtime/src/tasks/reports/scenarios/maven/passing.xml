<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="com.example.CalcTest" time="0.152" tests="5" errors="0" skipped="1" failures="0">
  <properties/>
  <testcase name="parses" classname="com.example.CalcTest" time="0.002"/>
  <testcase name="rounds" classname="com.example.CalcTest" time="0">
    <skipped message="not written yet"/>
  </testcase>
  <testcase name="adds" classname="com.example.CalcTest" time="0"/>
  <testcase name="subtracts" classname="com.example.CalcTest" time="0.002"/>
  <testcase name="divides" classname="com.example.CalcTest" time="0"/>
</testsuite>