<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="com.example.CalcTest" tests="5" skipped="1" failures="2" errors="0" timestamp="2026-12-31T10:20:20" hostname="localhost" time="0.032">
  <properties/>
  <testcase name="parses" classname="com.example.CalcTest" time="0.031">
    <failure message="java.lang.IllegalArgumentException: not a number: 4x" type="java.lang.IllegalArgumentException">java.lang.IllegalArgumentException: not a number: 4x
	at com.example.Calc.parse(Calc.java:8)
	at com.example.CalcTest.parses(CalcTest.java:24)
	at java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)
	at java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke(NativeMethodAccessorImpl.java:77)
	at java.base/jdk.internal.reflect.DelegatingMethodAccessorImpl.invoke(DelegatingMethodAccessorImpl.java:43)
</failure>
  </testcase>
  <testcase name="rounds" classname="com.example.CalcTest" time="0.0">
    <skipped/>
  </testcase>
  <testcase name="adds" classname="com.example.CalcTest" time="0.0"/>
  <testcase name="subtracts" classname="com.example.CalcTest" time="0.0"/>
  <testcase name="divides" classname="com.example.CalcTest" time="0.0">
    <failure message="java.lang.AssertionError: expected:&lt;2&gt; but was:&lt;18&gt;" type="java.lang.AssertionError">java.lang.AssertionError: expected:&lt;2&gt; but was:&lt;18&gt;
	at org.junit.Assert.fail(Assert.java:89)
	at org.junit.Assert.failNotEquals(Assert.java:835)
	at org.junit.Assert.assertEquals(Assert.java:647)
	at com.example.CalcTest.divides(CalcTest.java:19)
	at java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)
	at java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke(NativeMethodAccessorImpl.java:77)
	at java.base/jdk.internal.reflect.DelegatingMethodAccessorImpl.invoke(DelegatingMethodAccessorImpl.java:43)
</failure>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
