<?xml version="1.0" encoding="windows-1250"?>
<!DOCTYPE answers SYSTEM "answers.dtd">
<answers>
  <attribute><id>wilting</id><type>binary</type><answer><weight>0,800</weight></answer></attribute>
  <attribute><id>place</id><type>single</type><answer><value>out</value><weight>1,000</weight></answer></attribute>
  <attribute><id>water</id><type>numeric</type><answer><value>125</value></answer></attribute>
  <attribute><id>pot</id><type>numeric</type><answer><value>2,0</value></answer></attribute>
</answers>
