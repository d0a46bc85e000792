<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="com.example.CalcTest" tests="5" skipped="1" failures="0" errors="0" timestamp="2026-12-31T10:20:34" hostname="localhost" time="0.025">
  <properties/>
  <testcase name="parses" classname="com.example.CalcTest" time="0.019"/>
  <testcase name="rounds" classname="com.example.CalcTest" time="0.0">
    <skipped/>
  </testcase>
  <testcase name="adds" classname="com.example.CalcTest" time="0.001"/>
  <testcase name="subtracts" classname="com.example.CalcTest" time="0.002"/>
  <testcase name="divides" classname="com.example.CalcTest" time="0.0"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
